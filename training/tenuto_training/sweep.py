"""Settings by seeds on Ray Tune, with an MLflow run for each trial."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
import safetensors.numpy
from ray import tune
from ray.tune.experiment import Trial

from tenuto_core.errors import TenutoError
from tenuto_core.process import progress
from tenuto_training.registry import Registry
from tenuto_training.trials import Fit, Params, Results

RESULT = "result.safetensors"
TRIALS_PER_GPU = 4  # the networks are small, so trials share a card


@dataclass
class TuneSweep(tune.Callback):
    """A `Sweep` on a running Ray, and the callback that logs its trials under one parent run."""

    registry: Registry
    model: str
    parent: str
    tags: Mapping[str, str]
    scratch: Path
    use_gpus: bool
    running: dict[str, str] = field(default_factory=dict)  # MLflow's run for each of Tune's trials

    def __call__(self, fit: Fit, data: Any, points: Sequence[Params], seeds: Sequence[int]) -> Results:
        progress(f"{self.model}: {len(points)} settings x {len(seeds)} seeds on Ray Tune")
        resources = trial_resources(ray.cluster_resources(), self.use_gpus)
        grid = tune.Tuner(
            tune.with_resources(tune.with_parameters(_trial, fit=fit, data=data), resources),
            param_space={"params": tune.grid_search(points), "seed": tune.grid_search(seeds)},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(self.scratch), callbacks=[self], verbose=0),
        ).fit()
        trials: list[Any] = [grid[i] for i in range(len(grid))]
        results: Results = []
        for params in points:
            runs = sorted((t for t in trials if t.config["params"] == params), key=lambda t: t.config["seed"])
            if not any(trial.error for trial in runs):
                results.append((params, [safetensors.numpy.load_file(Path(t.checkpoint.path, RESULT)) for t in runs]))
        if not results:
            cause = str(grid.errors[0]).strip().splitlines()[-1]
            raise TenutoError(f"every setting of {self.model} failed ({cause}): check its grid in params.yaml")
        return results

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and the store's connection cannot be

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        params = {**trial.config["params"], "seed": trial.config["seed"]}
        self.running[trial.trial_id] = self.registry.start_run(
            self.model, _title(trial), params, self.tags, self.parent
        )

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        self.registry.log_metrics(self.running[trial.trial_id], result["curves"], result["training_iteration"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._end(trial, "FINISHED")

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._end(trial, "FAILED")

    def _end(self, trial: Trial, status: str) -> None:
        if run_id := self.running.pop(trial.trial_id, None):
            self.registry.end_run(run_id, status)
        progress(f"{self.model}: {_title(trial)} {status.lower()}")


def trial_resources(cluster: Mapping[str, float], use_gpus: bool) -> dict[str, float]:
    """Ray hides the GPUs from a trial that asks for none."""
    return {"cpu": 1, "gpu": 1 / TRIALS_PER_GPU if use_gpus and cluster.get("GPU") else 0}


def _title(trial: Trial) -> str:
    return " ".join(f"{key}={value}" for key, value in {**trial.config["params"], "seed": trial.config["seed"]}.items())


def _trial(config: Params, fit: Fit, data: Any) -> None:
    tensors = fit(data, config["params"], config["seed"], lambda curves: tune.report({"curves": curves}))
    with tempfile.TemporaryDirectory() as folder:
        safetensors.numpy.save_file(tensors, Path(folder, RESULT))
        tune.report({"curves": {}}, checkpoint=tune.Checkpoint.from_directory(folder))
