from dataclasses import replace

import numpy as np
import pytest

from planted import SETTINGS
from simulated_losses import FAULTS, MARGINS, better, equal, passes, worse
from tenuto_training.release.checks import Estimate, gain, guard, no_worse, paired, verdict_of
from tenuto_training.release.comparison import Comparison
from tenuto_training.release.evidence import compare
from tenuto_training.release.losses import Risk
from tenuto_training.release.pairs import Pair


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("model", MARGINS)
def test_a_challenger_that_is_worse_by_the_margin_passes_at_most_one_time_in_twenty(model, fault):
    assert max(passes(model, worse(model, fault), people, 2_000) for people in (20, 50, 70, 100, 200)) <= 0.05


@pytest.mark.parametrize("model", MARGINS)
def test_a_better_challenger_nearly_always_passes_and_an_equal_one_half_the_time(model):
    assert passes(model, better(model), 100, 500) > 0.9
    assert passes(model, equal(model), 100, 500) == pytest.approx(0.5, abs=0.07)


def test_repeat_visits_add_no_certainty():
    differences, people = np.random.default_rng(0).normal(size=20), np.arange(20)
    assert paired(np.tile(differences, 5), np.tile(people, 5)).high == pytest.approx(paired(differences, people).high)


def test_the_people_asked_for_would_settle_it():
    estimate = Estimate(30, -0.01, 0.2, 1, 1, 0.75)
    more = no_worse("brier", estimate, 0.02, 20).more_people
    assert no_worse("brier", replace(estimate, people=30 + more), 0.02, 20).verdict == "pass"
    assert no_worse("brier", replace(estimate, people=25 + more), 0.02, 20).verdict == "inconclusive"
    assert no_worse("brier", Estimate(12, -0.2, 0.01), 0.02, 20).more_people == 8


def test_a_first_version_is_held_to_its_own_evidence():
    evidence = compare("loss", *np.random.default_rng(0).random((2, 30)), list(map(str, range(30))))
    assert Estimate.of(evidence).high == pytest.approx(-evidence.gain_at_least)
    cases = {(-0.1, 0.1): "pass", (-0.01, 0.3): "inconclusive", (0.001, 0.3): "fail", (-0.001, 0.05): "fail"}
    assert {case: gain("constant", Estimate(50, *case), 0.02, 5).verdict for case in cases} == cases


def test_a_guard_fails_only_on_what_is_both_large_and_sure():
    cases = {(0.09, 0.01): "pass", (0.2, 2): "inconclusive", (0.2, 0.1): "fail"}
    assert {case: guard("error", Estimate(50, *case), 0.1).verdict for case in cases} == cases


def compared(challenger, champion, labels, wards=None):
    forecasts = [[np.array([p, p > 0.5]) for p in each] for each in (challenger, champion)]
    pairs = [
        Pair(str(i), label, {"ward": wards[i]} if wards else {}, forecasts[0][i], forecasts[1][i])
        for i, label in enumerate(labels)
    ]
    comparison = Comparison(Risk(SETTINGS.scale), SETTINGS.gate, pairs, [])
    return {check.name: check for check in comparison.replacement([], same_model=False)}


def test_overconfidence_fails_with_the_better_brier_score_unless_the_champion_is_worse_at_it():
    labels = np.arange(400) % 2
    right = np.where(np.arange(400) % 7, labels, 1 - labels)
    checks = compared(0.01 + 0.98 * right, np.full(400, 0.5), labels)
    assert (checks["brier"].verdict, checks["calibration"].verdict) == ("pass", "fail")
    assert verdict_of(compared(0.01 + 0.98 * right, right, labels).values()) == "pass"


@pytest.mark.parametrize(("harmed", "verdict"), [(40, "fail"), (12, "pass")])
def test_only_a_large_subgroup_blocks_and_a_tiny_one_is_not_named(harmed, verdict):
    labels, wards = np.arange(400) % 2, ["east"] * harmed + ["west"] * (398 - harmed) + ["Ann's"] * 2
    sureness = np.where(np.arange(400) < harmed, 0.45, 0.9)
    checks = compared(np.where(labels, sureness, 1 - sureness), 0.3 + 0.4 * labels, labels, wards)
    assert (checks["subgroup ward=east"].verdict, verdict_of(checks.values())) == ("fail", verdict)
    assert "Ann" not in str(checks)
