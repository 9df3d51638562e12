"""Running trials on Ray Tune."""

import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import ray
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import tune
from ray.tune.experiment import Trial
from safetensors.numpy import load, save_file

from tenuto_core.addresses import TUNE
from tenuto_core.arrays import Tensors
from tenuto_core.hashing import code_hash, require_code
from tenuto_core.storage import InS3, Stored, on_disk, stored
from tenuto_core.workspace import Workspace
from tenuto_training.sweep.journal import DIVERGED, PROBED, Job, Journal
from tenuto_training.trials import Fit

RESULT = "result.safetensors"
TRIALS_PER_GPU = 4  # the networks are small, so trials share a card
RETRIES = 3  # of a trial on a cluster, whose node may be lost


@dataclass
class Recorder(tune.Callback):
    jobs: Sequence[Job]
    journal: Journal
    storage: Stored

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and the store's connection cannot be

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.journal.start(self._job(trial))

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        if result["curves"]:
            self.journal.log(self._job(trial), result["curves"], result["training_iteration"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        checkpoint: Any = trial.checkpoint
        self.journal.finish(self._job(trial), load((replace(self.storage, path=checkpoint.path) / RESULT).read_bytes()))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.journal.crash(self._job(trial), str(trial.get_error()).strip().rpartition("\n")[-1][:200])

    def _job(self, trial: Trial) -> Job:
        return self.jobs[int(trial.config["job"])]


@contextmanager
def tune_storage(workspace: Workspace, name: str) -> Iterator[Stored]:
    """Where every node can write. The journal keeps the results, so it is emptied afterwards."""
    if not workspace.addresses.ray:
        with workspace.scratch(f"tune-{name}") as scratch:
            yield on_disk(scratch)
        return
    folder = stored(workspace, TUNE) / f"{name}-{uuid.uuid4().hex}"
    try:
        yield folder
    finally:
        folder.remove()


def run_trials(fit: Fit, data: Any, jobs: Sequence[Job], journal: Journal, storage: Stored, use_gpus: bool) -> None:
    trainable = tune.with_parameters(_trial, code=code_hash(), fit=fit, data=data, jobs=jobs)
    config = tune.RunConfig(storage_path=storage.path, callbacks=[Recorder(jobs, journal, storage)], verbose=0)
    if isinstance(storage, InS3):
        config.storage_filesystem = PyFileSystem(FSSpecHandler(storage.files))
        config.failure_config = tune.FailureConfig(max_failures=RETRIES)
    tune.Tuner(
        tune.with_resources(trainable, trial_resources(ray.cluster_resources(), use_gpus)),
        param_space={"job": tune.grid_search(range(len(jobs)))},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=config,
    ).fit()


def trial_resources(cluster: Mapping[str, float], use_gpus: bool) -> dict[str, float]:
    return {"cpu": 1, "gpu": 1 / TRIALS_PER_GPU if use_gpus and cluster.get("GPU") else 0}


class _SeenEnoughError(Exception):
    """Ends a probe."""


def _trial(config: dict[str, int], code: str, fit: Fit, data: Any, jobs: Sequence[Job]) -> None:
    require_code(code)
    try:
        result = _result(fit, data, jobs[config["job"]])
    except FloatingPointError:
        result = {DIVERGED: np.ones(1)}
    with tempfile.TemporaryDirectory() as folder:
        save_file(result, Path(folder, RESULT))
        tune.report({"curves": {}}, checkpoint=tune.Checkpoint.from_directory(folder))


def _result(fit: Fit, data: Any, job: Job) -> Tensors:
    if not job.probe:
        return fit(data, job.params, job.seed, lambda curves: tune.report({"curves": curves}))
    (metric, enough), values = job.probe, []

    def report(curves: dict[str, float]) -> None:
        tune.report({"curves": curves})
        values.append(curves[metric])
        if len(values) == enough:
            raise _SeenEnoughError

    with suppress(_SeenEnoughError):
        fit(data, job.params, job.seed, report)
    return {PROBED: np.array([min(values)])}
