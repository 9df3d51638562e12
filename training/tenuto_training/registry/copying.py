"""A workspace's runs and versions, from one MLflow store to another. A copy that was stopped goes on."""

import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tenuto_core.errors import TenutoError
from tenuto_core.prediction import MODELS
from tenuto_core.process import counted
from tenuto_training.registry import Registry
from tenuto_training.registry.runs import PARENT, Runs

if TYPE_CHECKING:
    from mlflow.entities import Run

FIRST_ID = "tenuto.first_run_id"  # a tag: the id that its bundle knows it by, since MLflow gives a copy a new one
COPIED = "tenuto.copied"  # a tag, set last


def copy_registry(source: Registry, target: Registry) -> tuple[dict[str, str], int]:
    """Gives each run's new id, by its old, and the number of versions. They keep their numbers."""
    ids, versions = dict[str, str](), 0
    for model in MODELS:
        ids |= _copy_runs(source.runs(model), target.runs(model))
        versions += _copy_versions(source, target, model, ids)
    return ids, versions


def _copy_runs(source: Runs, target: Runs) -> dict[str, str]:
    there = {run.data.tags.get(FIRST_ID, run.info.run_id): run for run in _all(target)}
    ids, runs = dict[str, str](), sorted(_all(source), key=lambda run: PARENT in run.data.tags)
    for run in counted(runs, len(runs), f"MLflow: runs of {source.title}"):
        tags = {FIRST_ID: run.info.run_id, **run.data.tags}
        tags |= {PARENT: ids[tags[PARENT]]} if tags.get(PARENT) in ids else {}
        tags.pop(COPIED, None)
        copy = there.get(tags[FIRST_ID]) or target.client.create_run(
            target.experiment(), run.info.start_time, tags, run.info.run_name
        )
        ids[run.info.run_id] = new = copy.info.run_id
        if COPIED not in copy.data.tags:
            _fill(source, run, target, new)
            target.client.set_tag(new, COPIED, "true")
        if run.info.lifecycle_stage != copy.info.lifecycle_stage == "active":
            target.client.delete_run(new)
    return ids


def _fill(source: Runs, run: Run, target: Runs, new: str) -> None:
    from mlflow.entities import Metric

    old = run.info.run_id
    target.log_params(new, run.data.params)
    points = (point for key in run.data.metrics for point in source.client.get_metric_history(old, key))
    target.client.log_batch(new, [Metric(point.key, point.value, point.timestamp, point.step) for point in points])
    if source.client.list_artifacts(old):
        with tempfile.TemporaryDirectory() as scratch:
            target.client.log_artifacts(new, source.client.download_artifacts(old, "", scratch))
    target.client.set_terminated(new, run.info.status, run.info.end_time)


def _copy_versions(source: Registry, target: Registry, model: str, ids: dict[str, str]) -> int:
    client, versions = source.runs(model).client, source.versions(model)
    for version in versions:
        if not (copy := target.find(model, version.version)):
            if version.run_id not in ids:
                raise TenutoError(f"{model} version {version.version} was not made by a run here: delete it in MLflow")
            about = client.get_model_version(version.registered_name, str(version.version))
            copy = target.add_version(model, ids[version.run_id], about.tags, about.description, version.version - 1)
        if (copy.version, copy.bundle_hash) != (version.version, version.bundle_hash):
            raise TenutoError(f"MLflow has other versions of {copy.registered_name}: delete that model there first")
    for version in versions:  # last, since a running registry service follows them
        for alias in version.aliases:
            target.set_alias(version, alias)
    return len(versions)


def _all(runs: Runs) -> Iterator[Run]:
    from mlflow.entities import ViewType

    if experiment := runs.client.get_experiment_by_name(runs.title):
        token = None
        while True:
            yield from (page := runs.client.search_runs([experiment.experiment_id], "", ViewType.ALL, page_token=token))
            if not (token := page.token):
                return
