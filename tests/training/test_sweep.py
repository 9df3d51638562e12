from contextlib import nullcontext

import numpy as np
import pytest

from tenuto_core.errors import TenutoError
from tenuto_training import sweep as module
from tenuto_training.sweep import Pruning, finished, tracked, tuning
from tenuto_training.sweep.journal import DIVERGED, PROBED


@pytest.mark.parametrize(
    ("cluster", "use_gpus", "share"),
    [({"CPU": 2}, True, 0), ({"CPU": 8, "GPU": 1}, True, 0.25), ({"GPU": 1}, False, 0)],
)
def test_a_trial_asks_for_a_gpu_only_where_there_is_one_to_use(cluster, use_gpus, share):
    assert tuning.trial_resources(cluster, use_gpus) == {"cpu": 1, "gpu": share}


def test_pruning_overlooks_a_seed_that_diverged_and_waits_for_one_that_crashed(workspace, monkeypatch):
    """The faults are planted in place of Ray, on which `tests/sdk` runs the same code."""
    crashing = {"0-2"}

    def run_trials(fit, data, jobs, journal, scratch, use_gpus):
        for job in jobs:
            journal.start(job)
            if job.key in crashing:
                journal.crash(job, "out of memory")
            else:
                journal.finish(job, {DIVERGED if job.key == "0-1" else PROBED: np.array([job.params["error"]])})

    def run():
        with tracked(workspace, "severity", "mine", {}, None, "data") as sweep:
            return sweep(None, None, [{"error": 1.0}, {"error": 2.0}], [0, 1, 2], Pruning("error", 1, 0.5))

    monkeypatch.setattr(tuning, "run_trials", run_trials)
    monkeypatch.setattr(module, "ray_for", nullcontext)
    with pytest.raises(TenutoError, match="out of memory"):
        run()
    crashing.clear()
    assert [(len(outcome.trials), list(outcome.failures)) for outcome in run()] == [(2, [1]), (0, [])]


def test_a_quick_look_neither_removes_nor_replaces_a_full_sweep(workspace):
    def run(overrides, data="data"):
        with tracked(workspace, "severity", "mine", overrides, None, data) as sweep:
            sweep.publish({"name": "mine", "overrides": overrides, "data_hash": data})
        return sweep.run_id

    full = run({})
    assert run({"epochs": 1}) != full
    assert finished(workspace, "data")["mine"][0]["overrides"] == {}
    assert run({}) == full
    run({}, "grown")
    assert finished(workspace, "data") == {}
