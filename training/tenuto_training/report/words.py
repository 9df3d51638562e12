"""The report's part on `severity`."""

from pathlib import Path
from typing import Any

from tenuto_training.paper.tables import sweep_tables
from tenuto_training.report import figures
from tenuto_training.report.aggregates import aggregate
from tenuto_training.report.cases import case_studies
from tenuto_training.report.cohort import Cohort, read_series
from tenuto_training.report.groups import Json

WEIGHTS, LOSSES = "paper-weights", "paper-losses"
AGAINST_MSE = ("Gaussian NLL", "MSE")


def words_section(cohort: Cohort, sweeps: dict[str, tuple[Json, Path]], quote: bool) -> dict[str, Any]:
    scale, default, cases = cohort.scale, cohort.series(), case_studies(cohort, quote)
    images = {
        "bands": figures.sigma_by_band([default], scale),
        "calibration": figures.calibration([default]),
        "position": figures.by_position(cohort),
        "error": figures.error_against_sigma(default),
        "cases": figures.trajectories(cases, scale),
    }
    if WEIGHTS in sweeps:
        weighted = list(read_series(*sweeps[WEIGHTS]).values())
        images |= {"weights_bands": figures.sigma_by_band(weighted, scale), "weights": figures.calibration(weighted)}
    if LOSSES in sweeps and (pair := [s for name, s in read_series(*sweeps[LOSSES]).items() if name in AGAINST_MSE]):
        images["losses"] = figures.calibration(pair)
    return {
        "aggregates": aggregate(cohort),
        "images": images,
        "cases": cases,
        "sweeps": {name: sweep_tables(result) for name, (result, _) in sweeps.items()},
        "lacks": [name for name in (WEIGHTS, LOSSES) if name not in sweeps],
    }
