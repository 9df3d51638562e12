"""MLflow's runs. Only settings and aggregates go into them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tenuto_training.registry.store import unless_missing

if TYPE_CHECKING:
    from mlflow import MlflowClient

PARENT = "mlflow.parentRunId"
MOST_CHILDREN = 50_000  # MLflow's limit for one search


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    tags: Mapping[str, str]
    metrics: Mapping[str, float]  # the last of each


@dataclass(frozen=True)
class Runs:
    """Those of one model's experiment."""

    client: MlflowClient
    title: str
    artifacts: str | None

    def experiment(self) -> str:
        """Its id. It is made or brought back if need be."""
        if not (found := self.client.get_experiment_by_name(self.title)):
            return str(self.client.create_experiment(self.title, self.artifacts))
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, str], parent: str | None = None) -> str:
        family = {PARENT: parent} if parent else {}
        run_id = str(self.client.create_run(self.experiment(), run_name=name, tags={**tags, **family}).info.run_id)
        self.log_params(run_id, params)
        return run_id

    def exists(self, run_id: str) -> bool:
        """And has not been deleted in MLflow, which would refuse to add to it."""
        with unless_missing():
            return bool(self.client.get_run(run_id).info.lifecycle_stage == "active")
        return False

    def reopen(self, run_id: str) -> None:
        self.client.update_run(run_id, "RUNNING")

    def end(self, run_id: str, status: str = "FINISHED", **tags: str) -> None:
        for key, value in tags.items():
            self.client.set_tag(run_id, key, value)
        self.client.set_terminated(run_id, status)

    def log_params(self, run_id: str, params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        self.client.log_batch(run_id, params=[Param(key, str(value)) for key, value in params.items()])

    def log_metrics(self, run_id: str, metrics: Mapping[str, float], step: int = 0) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self.client.log_batch(run_id, metrics=[Metric(key, value, now, step) for key, value in metrics.items()])

    def log_json(self, run_id: str, value: dict[str, Any], name: str) -> None:
        self.client.log_dict(run_id, value, name)

    def children(self, parent: str) -> list[Run]:
        experiment = self.client.get_run(parent).info.experiment_id
        found = self.client.search_runs([experiment], f"tags.`{PARENT}` = '{parent}'", max_results=MOST_CHILDREN)
        return [Run(run.info.run_id, run.info.status, run.data.tags, run.data.metrics) for run in found]

    def abandon(self, parent: str, status: str = "KILLED") -> None:
        """End whatever is still running of a parent and its children."""
        for child in self.children(parent):
            if child.status == "RUNNING":
                self.end(child.id, "KILLED")
        if self.client.get_run(parent).info.status == "RUNNING":
            self.end(parent, status)
