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

from tenuto_core.cluster import ray_for
from tenuto_core.errors import TenutoError
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_training.pipeline.code import code_version
from tenuto_training.registry import Registry
from tenuto_training.registry.runs import Runs
from tenuto_training.sweep.journal import DIVERGED, PROBED, Job, Journal
from tenuto_training.trials import Fit, Outcome, Params

SWEEPS = "sweeps"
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
                    stack.enter_context(ray_for(self.workspace))
                    started = True
                from tenuto_training.sweep.tuning import run_trials, tune_storage  # Ray reads its settings on import

                with tune_storage(self.workspace, self.name) as storage:
                    run_trials(fit, data, waiting, journal, storage, self.use_gpus)

            kept = groups
            if pruning:
                probes = [[replace(job, probe=(pruning.metric, pruning.after)) for job in jobs] for jobs in groups]
                run([job for jobs in probes for job in jobs])
                if cause := next(iter(journal.crashes.values()), None):  # it might have been among the best
                    raise TenutoError(
                        f"a trial crashed ({cause}): resume with the same command, or change its settings"
                    )
                ranking = np.argsort([_standing(journal, jobs) for jobs in probes], kind="stable")
                count = math.ceil(round(pruning.keep * len(groups), 6))
                kept = [groups[i] for i in sorted(ranking[:count])]
                for job in (job for i in ranking[count:] for job in groups[i]):
                    journal.stop_early(job)
            run([job for jobs in kept for job in jobs])
        return [_outcome(journal, jobs, jobs in kept) for jobs in groups]

    def publish(self, result: dict[str, Any]) -> None:
        """Keep a finished sweep's tables, for the report and in MLflow."""
        _write_json(self.folder / RESULTS, result)
        self.runs.log_json(self.run_id, result, RESULTS)


@contextmanager
def tracked(
    workspace: Workspace, model: str, name: str, settings: Mapping[str, Any], inputs: Any, data_hash: str
) -> Iterator[TrackedSweep]:
    """It resumes if its settings, inputs and code are as they were. Otherwise it starts anew, beside the earlier one.

    Results from another version of the corpus are removed.
    """
    runs, tags = Registry(workspace).runs(model), {"data_hash": data_hash, "code_version": code_version()}
    folder = workspace.private(SWEEPS) / name / str(joblib.hash([json.dumps([settings, tags]), inputs]))
    with workspace.lock(f"sweep-{name}", f"the sweep {name} is already running in this workspace: wait for it to end"):
        for path in list(folder.parent.glob(f"*/{STATE}")):
            earlier = json.loads(path.read_bytes())
            if found := runs.exists(earlier["run_id"]):
                runs.abandon(earlier["run_id"])
            if not found or earlier["data_hash"] != data_hash:
                shutil.rmtree(path.parent)
        if (folder / STATE).exists():
            runs.reopen(run_id := json.loads((folder / STATE).read_bytes())["run_id"])
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            run_id = runs.start(name, settings, tags)
            _write_json(folder / STATE, {"run_id": run_id, "data_hash": data_hash})
        try:
            yield TrackedSweep(workspace, name, folder, runs, run_id, tags, use_gpus=model == "severity")
        except BaseException as error:
            runs.abandon(run_id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        runs.end(run_id)


def finished(workspace: Workspace, data_hash: str) -> dict[str, tuple[dict[str, Any], Path]]:
    """Each sweep's results on this corpus, and its folder: the latest that ran as written, or else the latest."""
    paths = sorted(workspace.private(SWEEPS).glob(f"*/*/{RESULTS}"), key=lambda path: path.stat().st_mtime)
    found = sorted(((json.loads(p.read_bytes()), p.parent) for p in paths), key=lambda each: not each[0]["overrides"])
    return dict(sorted({each[0]["name"]: each for each in found if each[0]["data_hash"] == data_hash}.items()))


def follow_runs(workspace: Workspace, ids: Mapping[str, str]) -> None:
    """After a move to another MLflow, which gave each run a new id."""
    for path in workspace.private(SWEEPS).glob(f"*/*/{STATE}"):
        state = json.loads(path.read_bytes())
        _write_json(path, state | {"run_id": ids.get(state["run_id"], state["run_id"])})


def _write_json(path: Path, value: Any) -> None:
    """In one step, so that a kill leaves the old file or the new."""
    path.with_suffix(".new").write_text(json.dumps(value))
    path.with_suffix(".new").replace(path)


def _standing(journal: Journal, probes: list[Job]) -> float:
    """The mean over the seeds that did not diverge."""
    values = [result[PROBED][0] for result in map(journal.read, probes) if PROBED in result]
    return float(np.mean(values)) if values else math.inf


def _outcome(journal: Journal, jobs: list[Job], kept: bool) -> Outcome:
    results = {job: journal.read(job) for job in jobs}
    failures = {job.seed: "the loss diverged" for job, result in results.items() if DIVERGED in result}
    failures |= {job.seed: journal.crashes[job.key] for job in jobs if job.key in journal.crashes}
    trials = [result for job, result in results.items() if kept and job.seed not in failures]
    return Outcome(jobs[0].params, trials, failures)
