"""What has become of a sweep's trials: a file for each result, and an MLflow run for each trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from safetensors.numpy import load_file, save_file

from tenuto_core.arrays import Tensors
from tenuto_core.process import progress
from tenuto_training.registry.runs import Runs
from tenuto_training.trials import Params

DIVERGED = "diverged"  # the one tensor of a trial that did. It is a result, since trying again would give the same
PROBED = "probed"  # the one tensor of a probe: its metric's best value
STEP = "step"


@dataclass(frozen=True)
class Job:
    key: str
    params: Params = field(compare=False)
    seed: int
    probe: tuple[str, int] | None = None  # stop after this metric's nth report

    @property
    def title(self) -> str:
        name = self.params.get("name") or " ".join(f"{key}={value}" for key, value in self.params.items())
        return f"{name} seed={self.seed}"


class Journal:
    def __init__(self, name: str, folder: Path, runs: Runs, parent: str, tags: Mapping[str, str]) -> None:
        self._name, self._folder, self._runs, self._parent, self._tags = name, folder, runs, parent, tags
        children = {run.tags["trial"]: run for run in runs.children(parent) if "trial" in run.tags}
        self._ids = {key: run.id for key, run in children.items()}
        self._logged = {key: run.metrics.get(STEP, 0) for key, run in children.items()}
        self.crashes: dict[str, str] = {}  # by key. These are tried again next time

    def has(self, job: Job) -> bool:
        return self._path(job).exists()

    def read(self, job: Job) -> Tensors:
        return load_file(self._path(job)) if self.has(job) else {}

    def start(self, job: Job) -> None:
        self.crashes.pop(job.key, None)
        if job.key in self._ids:
            self._runs.reopen(self._ids[job.key])
        else:
            params, tags = {**job.params, "seed": job.seed}, {**self._tags, "trial": job.key}
            self._ids[job.key] = self._runs.start(job.title, params, tags, self._parent)

    def log(self, job: Job, metrics: Mapping[str, float], step: int) -> None:
        """A trial that starts again retraces its curves, which are logged once."""
        if step > self._logged.get(job.key, 0):
            self._runs.log_metrics(self._ids[job.key], {**metrics, STEP: step}, step)
            self._logged[job.key] = step

    def finish(self, job: Job, result: Tensors) -> None:
        if DIVERGED in result:
            self._end(job, "FAILED", "diverged")
            self._write(Job(job.key, job.params, job.seed), result)
        elif not job.probe:
            self._end(job, "FINISHED", "finished")
        self._write(job, result)

    def crash(self, job: Job, cause: str) -> None:
        self.crashes[job.key] = cause
        if job.key in self._ids:
            self._end(job, "FAILED", f"failed: {cause}")

    def stop_early(self, job: Job) -> None:
        if job.key in self._ids and not self.has(job):
            self._end(job, "FINISHED", "stopped early", stopped_early="true")

    def _end(self, job: Job, status: str, in_words: str, **tags: str) -> None:
        self._runs.end(self._ids[job.key], status, **tags)
        progress(f"{self._name}: {job.title} {in_words}")

    def _write(self, job: Job, result: Tensors) -> None:
        save_file(result, self._folder / "new")
        (self._folder / "new").replace(self._path(job))

    def _path(self, job: Job) -> Path:
        return self._folder / f"{job.key}{'.probe' if job.probe else ''}.safetensors"
