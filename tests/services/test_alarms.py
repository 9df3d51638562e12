"""The monitor's promises, in fewer simulated years than `benchmarks/alarms.py` takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulated_traffic as simulated
from tenuto_core.reference import SIGNALS
from tenuto_services.monitor.budget import TESTS
from tenuto_services.monitor.calibration import run_tests
from tenuto_services.monitor.drift import normal_scores


@pytest.mark.parametrize("people", [300, 32])
def test_few_drift_free_years_have_an_alarm(people):
    assert sum(bool(simulated.quiet_year(seed, people)[1]) for seed in range(100)) <= 5


def test_one_deviation_is_seen_within_32_interviews():
    assert np.median([simulated.answers_to_alarm(simulated.shifted_stream(seed, 300)) for seed in range(200)]) <= 32


def test_coverage_of_70_percent_is_seen_within_80_labels():
    random = np.random.default_rng(0)
    delays = [simulated.labels_to_alarm(simulated.pits(random, 300, 0.7), "coverage down") for _ in range(200)]
    assert np.median(delays) <= 80


def test_the_budget_counts_every_test():
    random, tests = np.random.default_rng(0), []
    for model, measures in zip(SIGNALS, (simulated.pits, simulated.outcomes), strict=True):
        drift, seen = simulated.Stream.drawn(random, model, 50, length=1).watched()
        drift.add(seen, simulated.BUDGET)
        tests += [*drift.tests, *run_tests(simulated.judged(measures(random, 1)), {}, simulated.BUDGET)]
    assert len(tests) == TESTS


@given(st.lists(st.integers(0, 5), min_size=1, max_size=60))
def test_ties_bias_no_score(values):
    """Each value against the others, as an exchangeable stream would be."""
    scores = [normal_scores([value], sorted(values[:i] + values[i + 1 :]))[0] for i, value in enumerate(values)]
    assert sum(scores) == pytest.approx(0, abs=1e-9)
