"""The DVC pipeline: running it, and what each of its stages does."""

import json
from collections.abc import Sequence
from typing import Any

from tenuto_core import versioning
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.trained import last_version, record_trained_on
from tenuto_core.prediction import MODELS
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import holds_erased
from tenuto_training.pipeline.audit import person_of, records_for
from tenuto_training.registry import Registry


def train(workspace: Workspace, models: Sequence[str] = MODELS) -> list[dict[str, Any]]:
    """Bring the pipeline up to date, and make each model that the corpus supports the challenger.

    Registering happens here, outside the graph, because a stage restored from DVC's run cache has no side effects.
    """
    with workspace.lock("pipeline", versioning.BUSY):
        registry = Registry(workspace)
        reproduce(workspace, *(() if models == MODELS else models))
        outcomes = [_register(workspace, registry, model) for model in models]
    if all(outcome["status"] == "skipped" for outcome in outcomes):
        raise TenutoError("no model could train. " + " ".join(f"{o['name']}: {o['reason']}." for o in outcomes))
    return outcomes


def reproduce(workspace: Workspace, *stages: str) -> None:
    """Bring these stages up to date, or all of them. Hold the lock `pipeline` meanwhile."""
    versioning.require_raw_data_checked_out(workspace)
    if not workspace.data("raw.dvc").exists():
        raise TenutoError("there is nothing to train on: add a corpus with `tenuto ingest PATH`")
    if holds_erased(workspace):
        raise TenutoError("the corpus here holds people who have been erased: run `tenuto erase --listed`")
    versioning.dvc(workspace, "repro", *stages)
    versioning.commit(workspace, "Run the pipeline")
    versioning.push(workspace)


def _register(workspace: Workspace, registry: Registry, model: str) -> dict[str, Any]:
    report = json.loads(workspace.report(f"{model}.json").read_bytes())
    if "reason" in report:
        return {"name": model, "status": "skipped", **report}
    ledger = open_ledger(workspace)
    version, new = registry.register(workspace.bundle(model), last_version(ledger, model))
    people = {person_of(record) for record in records_for(workspace, model) if record.labels.split != "test"}
    record_trained_on(ledger, model, version.version, people)
    return {"name": model, "status": "registered" if new else "unchanged", "version": version.version, **report}
