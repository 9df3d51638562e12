"""The report's numbers, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.scale import Scale
from tenuto_training.report.cohort import Cohort
from tenuto_training.severity.baselines import BASELINES
from tenuto_training.severity.scores import STAGES, binned, overall

Json = dict[str, Any]
MIN_PEOPLE = 10
RESAMPLES = 1_000
MOST_VALUES = 12  # of one column. With more, numbers go into thirds, and of text only the commonest are shown
CORRELATION_BINS = 10


def aggregate(cohort: Cohort) -> Json:
    """Each estimate is `[value, low, high]`, with the ends of its 95% interval."""
    parts = _groups("test" if record.labels.split == "test" else "out of fold" for record in cohort.records)
    attributes = sorted({name for record in cohort.records for name in record.labels.attributes})
    bands = np.array(list(cohort.scale.bands))[band_of(cohort.observed, cohort.scale)]
    return {
        "overall": _table(cohort, {"all held out": list(range(len(cohort.records)))} | dict(sorted(parts.items()))),
        "baselines": {name: _against(cohort, name) for name in BASELINES},
        "by_stage": {name: _estimates(cohort, share) for name, share in (STAGES | {"whole": 1}).items()},
        "by_source": _table(cohort, _groups(record.source for record in cohort.records)),
        "by_band": _table(
            cohort, {band.replace("_", " "): np.flatnonzero(bands == band).tolist() for band in cohort.scale.bands}
        ),
        "by_subgroup": {
            name: _table(cohort, _subgroups([record.labels.attributes.get(name) for record in cohort.records]))
            for name in attributes
        },
        "correlation": _correlation(cohort.series().each),
    }


def band_of(observed: IntArray, scale: Scale) -> IntArray:
    return np.searchsorted(list(scale.bands.values()), observed + scale.low, "right") - 1


def _table(cohort: Cohort, groups: dict[str, list[int]]) -> Json:
    chosen = {name: cohort.only(rows) for name, rows in groups.items() if rows}
    large = [name for name, group in chosen.items() if len({record.person for record in group.records}) >= MIN_PEOPLE]
    commonest = set(sorted(large, key=lambda name: -len(groups[name]))[:MOST_VALUES])
    rows = {name: _estimates(chosen[name]) for name in large if name in commonest}
    return {"rows": rows, "not_shown": len(chosen) - len(rows)}


def _estimates(cohort: Cohort, share: float = 1) -> Json:
    each = cohort.series(share=share).each
    resampled = [overall({name: values[rows] for name, values in each.items()}) for rows in _resamples(cohort)]
    estimates = {name: _interval(value, [r[name] for r in resampled]) for name, value in overall(each).items()}
    return {"interviews": len(cohort.records), **estimates}


def _against(cohort: Cohort, name: str) -> Json:
    ours, theirs = cohort.series().each, cohort.baseline(name).each
    figures = {"mae": theirs["error"], "crps": theirs["crps"], "coverage_90": theirs["coverage_90"]}
    figures["crps_gain"] = theirs["crps"] - ours["crps"]
    resamples = list(_resamples(cohort))
    return {key: _interval(v.mean(), [v[rows].mean() for rows in resamples]) for key, v in figures.items()}


def _resamples(cohort: Cohort) -> Iterator[IntArray]:
    """People are drawn, each with all of their interviews."""
    _, person = np.unique([record.person for record in cohort.records], return_inverse=True)
    random, people = np.random.default_rng(0), person.max() + 1
    for _ in range(RESAMPLES):
        draws = np.bincount(random.integers(people, size=people), minlength=people)
        yield np.repeat(np.arange(len(person)), draws[person])


def _interval(value: Any, resampled: Sequence[Any]) -> list[float]:
    return [float(value), *np.quantile(resampled, [0.025, 0.975]).tolist()]


def _groups(values: Iterable[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for i, value in enumerate(values):
        groups[value].append(i)
    return dict(sorted(groups.items()))


def _subgroups(values: list[str | None]) -> dict[str, list[int]]:
    given = {value for value in values if value}
    if len(given) <= MOST_VALUES or not all(value.lstrip("-").replace(".", "", 1).isdecimal() for value in given):
        return _groups(value or "not given" for value in values)
    numbers = np.array([value or "nan" for value in values], float)
    low, high = np.nanquantile(numbers, [1 / 3, 2 / 3])
    thirds = {
        f"up to {low:.4g}": numbers <= low,
        f"over {low:.4g}, up to {high:.4g}": (low < numbers) & (numbers <= high),
        f"over {high:.4g}": high < numbers,
        "not given": np.isnan(numbers),
    }
    return {name: np.flatnonzero(among).tolist() for name, among in thirds.items()}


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
