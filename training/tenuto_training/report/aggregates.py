"""The report's numbers on `severity`."""

import numpy as np
from scipy.stats import pearsonr, spearmanr

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.scale import Scale
from tenuto_training.report.cohort import Cohort
from tenuto_training.report.groups import Each, Json, breakdown, estimates, table
from tenuto_training.severity.baselines import BASELINES
from tenuto_training.severity.scores import STAGES, binned, overall

CORRELATION_BINS = 10


def aggregate(cohort: Cohort) -> Json:
    each, band = cohort.series().each, band_of(cohort.observed, cohort.scale)
    bands = {name.replace("_", " "): np.flatnonzero(band == i).tolist() for i, name in enumerate(cohort.scale.bands)}
    stages = {name: cohort.series(share=share).each for name, share in (STAGES | {"whole": 1}).items()}
    return {
        **breakdown(cohort, each, overall),
        "baselines": {name: _against(cohort, each, cohort.baseline(name).each) for name in BASELINES},
        "by_stage": {name: estimates(cohort.people, so_far, overall) for name, so_far in stages.items()},
        "by_band": table(cohort, each, overall, bands),
        "correlation": _correlation(each),
    }


def band_of(observed: IntArray, scale: Scale) -> IntArray:
    return np.searchsorted(list(scale.bands.values()), observed + scale.low, "right") - 1


def _against(cohort: Cohort, ours: Each, theirs: Each) -> Json:
    figures = {"mae": theirs["error"], "crps": theirs["crps"], "coverage_90": theirs["coverage_90"]}
    figures["crps_gain"] = theirs["crps"] - ours["crps"]
    return estimates(cohort.people, figures, lambda each: {name: float(values.mean()) for name, values in each.items()})


def _correlation(each: dict[str, FloatArray]) -> dict[str, float]:
    """Of error with sigma. Empty where either never varies."""
    sd, error, _ = binned(each["sd"], each["error"], CORRELATION_BINS)
    if not (np.ptp(sd) and np.ptp(error)):
        return {}
    return {
        "pearson": float(pearsonr(each["sd"], each["error"]).statistic),
        "spearman": float(spearmanr(each["sd"], each["error"]).statistic),
        "binned_pearson": float(pearsonr(sd, error).statistic),
    }
