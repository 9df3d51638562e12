"""`tenuto report`: the latest training as one HTML file, which loads nothing from outside."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tenuto_core import versioning
from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.hashing import folder_hash
from tenuto_core.prediction import MODELS
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_training import card
from tenuto_training.bundle import MANIFEST, Bundle
from tenuto_training.paper.tables import sweep_tables
from tenuto_training.registry import Registry
from tenuto_training.release.evidence import Evidence
from tenuto_training.report import figures
from tenuto_training.report.aggregates import MIN_PEOPLE, RESAMPLES, aggregate
from tenuto_training.report.cases import case_studies
from tenuto_training.report.cohort import read_cohort, read_sweeps

WEIGHTS, LOSSES = "paper-weights", "paper-losses"
LOGGED = ("overall", "baselines", "by_stage", "correlation")  # no subgroup: its name may be a person's
AGAINST_MSE = ("Gaussian NLL", "MSE")


def write_report(workspace: Workspace, out: Path | None = None, quote: bool = False) -> dict[str, Any]:
    """Only the aggregates go to MLflow. The page shows single interviews, so its owner alone may read it."""
    path = (out or workspace.report("report.html")).expanduser().resolve()
    if path.suffix.lower() not in (".html", ".htm"):
        raise TenutoError(f"--out: {path} must end in .html")
    with workspace.lock("pipeline", versioning.BUSY):
        bundles = _trained(workspace)
        severity = _severity(workspace, bundles["severity"], quote) if "severity" in bundles else None
        hashes = {model: folder_hash(workspace.bundle(model)) for model in bundles}
    registry = Registry(workspace)
    versions = {m: next((v for v in registry.versions(m) if v.bundle_hash == hashes[m]), None) for m in bundles}

    pages = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("page.html").render(
        name=workspace.settings.name,
        bundles=bundles,
        versions=versions,
        evidence={model: Evidence(**bundle.evidence) for model, bundle in bundles.items()},
        severity=severity,
        quote=quote,
        card=card,
        min_people=MIN_PEOPLE,
        resamples=RESAMPLES,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(page)
    if severity and (version := versions["severity"]) and (runs := registry.runs("severity")).exists(version.run_id):
        runs.log_json(version.run_id, {key: severity["aggregates"][key] for key in LOGGED}, "report.json")
    return {
        "path": str(path),
        "lacks": severity["lacks"] if severity else [],
        "severity": severity and severity["aggregates"],
    }


def _trained(workspace: Workspace) -> dict[str, Bundle]:
    bundles = {m: Bundle.load(workspace.bundle(m)) for m in MODELS if (workspace.bundle(m) / MANIFEST).exists()}
    if not bundles:
        raise NotReadyError("there is no trained model to report on: run `tenuto train`")
    versioning.require_raw_data_checked_out(workspace)
    if any(bundle.lineage["data_hash"] != versioning.raw_data_hash(workspace) for bundle in bundles.values()):
        raise TenutoError("the corpus has changed since the last training: run `tenuto train`, then report again")
    return bundles


def _severity(workspace: Workspace, bundle: Bundle, quote: bool) -> dict[str, Any]:
    scale = Scale.parse(bundle.scale)
    cohort, sweeps = read_cohort(workspace, scale), read_sweeps(workspace, bundle.lineage["data_hash"], scale)
    default, cases = cohort.series(), case_studies(cohort, quote)
    images = {
        "bands": figures.sigma_by_band([default], scale),
        "calibration": figures.calibration([default]),
        "position": figures.by_position(cohort),
        "error": figures.error_against_sigma(default),
        "cases": figures.trajectories(cases, scale),
    }
    if WEIGHTS in sweeps:
        weighted = list(sweeps[WEIGHTS].series.values())
        images |= {"weights_bands": figures.sigma_by_band(weighted, scale), "weights": figures.calibration(weighted)}
    if LOSSES in sweeps and (pair := [s for name, s in sweeps[LOSSES].series.items() if name in AGAINST_MSE]):
        images["losses"] = figures.calibration(pair)
    return {
        "aggregates": aggregate(cohort),
        "images": images,
        "cases": cases,
        "sweeps": {name: sweep_tables(sweep.result) for name, sweep in sweeps.items()},
        "lacks": [name for name in (WEIGHTS, LOSSES) if name not in sweeps],
    }
