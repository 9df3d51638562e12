"""`tenuto report`: the latest training as one HTML file, which loads nothing from outside."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tenuto_core import versioning
from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.hashing import folder_hash
from tenuto_core.outside import note_copy
from tenuto_core.prediction import MODELS
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_training import card
from tenuto_training.bundle import MANIFEST, Bundle
from tenuto_training.registry import Registry
from tenuto_training.release.evidence import Evidence
from tenuto_training.report.cohort import read_cohort
from tenuto_training.report.groups import MIN_PEOPLE, RESAMPLES
from tenuto_training.report.voice import voice_section
from tenuto_training.report.words import words_section
from tenuto_training.sweep import finished

LOGGED = ("overall", "baselines", "by_stage", "correlation")  # no subgroup: its name may be a person's


def write_report(workspace: Workspace, out: Path | None = None, quote: bool = False) -> dict[str, Any]:
    """Only the aggregates go to MLflow. The page shows single interviews, so its owner alone may read it."""
    path = (out or workspace.report("report.html")).expanduser().resolve()
    if path.suffix.lower() not in (".html", ".htm"):
        raise TenutoError(f"--out: {path} must end in .html")
    with workspace.lock("pipeline", versioning.BUSY):
        bundles = _trained(workspace)
        sections = {model: _section(workspace, bundle, quote) for model, bundle in bundles.items()}
        hashes = {model: folder_hash(workspace.bundle(model)) for model in bundles}
    registry = Registry(workspace)
    versions = {m: next((v for v in registry.versions(m) if v.bundle_hash == hashes[m]), None) for m in bundles}

    pages = Environment(loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("page.html").render(
        name=workspace.settings.name,
        bundles=bundles,
        versions=versions,
        evidence={model: Evidence(**bundle.evidence) for model, bundle in bundles.items()},
        severity=sections.get("severity"),
        risk=sections.get("risk"),
        quote=quote,
        card=card,
        min_people=MIN_PEOPLE,
        resamples=RESAMPLES,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(page)
    if not path.is_relative_to(workspace.report("")):
        note_copy(workspace, "report", path)
    aggregates = {model: section["aggregates"] for model, section in sections.items()}
    for model, version in versions.items():
        if version and (runs := registry.runs(model)).exists(version.run_id):
            runs.log_json(version.run_id, {k: v for k, v in aggregates[model].items() if k in LOGGED}, "report.json")
    return {"path": str(path), "lacks": [name for each in sections.values() for name in each["lacks"]], **aggregates}


def _trained(workspace: Workspace) -> dict[str, Bundle]:
    bundles = {m: Bundle.load(workspace.bundle(m)) for m in MODELS if (workspace.bundle(m) / MANIFEST).exists()}
    if not bundles:
        raise NotReadyError("there is no trained model to report on: run `tenuto train`")
    versioning.require_raw_data_checked_out(workspace)
    if any(bundle.lineage["data_hash"] != versioning.raw_data_hash(workspace) for bundle in bundles.values()):
        raise TenutoError("the corpus has changed since the last training: run `tenuto train`, then report again")
    return bundles


def _section(workspace: Workspace, bundle: Bundle, quote: bool) -> dict[str, Any]:
    cohort, found = (
        read_cohort(workspace, bundle.model, Scale.parse(bundle.scale)),
        finished(workspace, bundle.lineage["data_hash"]),
    )
    sweeps = {
        name: each
        for name, each in found.items()
        if (each[0]["model"], each[0]["scale"]) == (bundle.model, bundle.scale)
    }
    if bundle.model == "risk":
        return voice_section(cohort, {name: result for name, (result, _) in sweeps.items()})
    return words_section(cohort, sweeps, quote)
