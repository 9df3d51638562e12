"""Settings by seeds, under one MLflow run with a child for each trial. A sweep that is killed resumes.

Each trial's result is a file, written once its run has ended. So the files say what is left to do, and a trial that
was cut short starts again in the run that it had.
"""

import json
import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from tenuto_core.cluster import local_ray
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_training.pipeline.code import code_version
from tenuto_training.registry import Registry
from tenuto_training.registry.runs import Runs
from tenuto_training.sweep.journal import DIVERGED, PROBED, Job, Journal
from tenuto_training.trials import Fit, Outcome, Params

STATE = "state.json"
RESULTS = "results.json"
PREDICTIONS = "predictions.safetensors"


@dataclass(frozen=True)
class Pruning:
    """Every trial runs for `after` epochs, and only the best share of the settings runs to the end.

    All are compared at once, and not as they arrive, so that neither timing nor a kill changes which are kept.
    """

    metric: str  # lower is better
    after: int
    keep: float


@dataclass(frozen=True)
class TrackedSweep:
    """A `Sweep` on Ray Tune."""

    workspace: Workspace
    name: str
    folder: Path
    runs: Runs
    run_id: str
    tags: Mapping[str, str]
    use_gpus: bool

    def __call__(
        self, fit: Fit, data: Any, points: Sequence[Params], seeds: Sequence[int], pruning: Pruning | None = None
    ) -> list[Outcome]:
        journal = Journal(self.name, self.folder, self.runs, self.run_id, self.tags)
        groups = [[Job(f"{i}-{seed}", params, seed) for seed in sorted(seeds)] for i, params in enumerate(points)]
        with ExitStack() as stack:
            started = False

            def run(jobs: list[Job]) -> None:
                nonlocal started
                if not (waiting := [job for job in jobs if not journal.has(job)]):
                    return
                progress(f"{self.name}: {len(waiting)} of {len(jobs)} trials to run on Ray Tune")
                if not started:
                    stack.enter_context(local_ray(self.workspace.private("ray.log")))
                    started = True
                from tenuto_training.sweep.tuning import run_trials  # Ray reads its settings on import

                with self.workspace.scratch(f"tune-{self.folder.name}") as scratch:
                    run_trials(fit, data, waiting, journal, scratch, self.use_gpus)

            kept = groups
            if pruning:
                probes = [[replace(job, probe=(pruning.metric, pruning.after)) for job in jobs] for jobs in groups]
                run([job for jobs in probes for job in jobs])
                ranking = np.argsort([_standing(journal, jobs) for jobs in probes], kind="stable")
                count = math.ceil(round(pruning.keep * len(groups), 6))
                kept = [groups[i] for i in sorted(ranking[:count])]
                for job in (job for i in ranking[count:] for job in groups[i]):
                    journal.stop_early(job)
            run([job for jobs in kept for job in jobs])
        return [_outcome(journal, jobs, jobs in kept) for jobs in groups]

    def write_json(self, name: str, value: Any) -> None:
        """In one step, so that a kill leaves the old file or the new."""
        (self.folder / "new").write_text(json.dumps(value))
        (self.folder / "new").replace(self.folder / name)


@contextmanager
def tracked(
    workspace: Workspace, model: str, name: str, settings: Mapping[str, Any], inputs: Any, data_hash: str
) -> Iterator[TrackedSweep]:
    """The sweep of this name. It resumes if its settings, inputs and code are as they were, and else starts anew."""
    runs, folder = Registry(workspace).runs(model), sweep_folder(workspace, name)
    tags = {"data_hash": data_hash, "code_version": code_version()}
    key = joblib.hash([json.dumps([settings, tags]), inputs])
    with workspace.lock(f"sweep-{name}", f"the sweep {name} is already running in this workspace: wait for it to end"):
        earlier = json.loads((folder / STATE).read_bytes()) if (folder / STATE).exists() else {}
        if found := bool(earlier) and runs.exists(earlier["run_id"]):
            runs.abandon(earlier["run_id"])
        if found and earlier["key"] == key:
            runs.reopen(run_id := earlier["run_id"])
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            run_id = runs.start(name, settings, tags)
        sweep = TrackedSweep(workspace, name, folder, runs, run_id, tags, use_gpus=model == "severity")
        sweep.write_json(STATE, {"key": key, "run_id": run_id})
        try:
            yield sweep
        except BaseException as error:
            runs.abandon(run_id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        runs.end(run_id)


def sweep_folder(workspace: Workspace, name: str) -> Path:
    return workspace.private("sweeps") / name


def _standing(journal: Journal, probes: list[Job]) -> float:
    """The mean over seeds. A setting with a trial that failed comes last."""
    return float(np.mean([journal.read(job).get(PROBED, np.array([np.inf]))[0] for job in probes]))


def _outcome(journal: Journal, jobs: list[Job], kept: bool) -> Outcome:
    results = {job: journal.read(job) for job in jobs}
    failures = {job.seed: "the loss diverged" for job, result in results.items() if DIVERGED in result}
    failures |= {job.seed: journal.crashes[job.key] for job in jobs if job.key in journal.crashes}
    trials = [result for job, result in results.items() if kept and job.seed not in failures]
    return Outcome(jobs[0].params, trials, failures)
