import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core import distribution
from tenuto_core.scale import Scale


@given(st.integers(0, 10_000), st.sampled_from(["phq8", "phq9", "-3:7:0", "17:85:44"]), st.sampled_from([0.05, 1, 20]))
def test_an_answer_agrees_with_its_own_probabilities(seed, name, evenness):
    scale = Scale.parse(name)
    probabilities = np.random.default_rng(seed).dirichlet(np.full(len(scale.scores), evenness))
    answer = distribution.describe(probabilities, scale)
    for level, (low, high) in answer["intervals"].items():
        assert scale.low <= low <= answer["score"] <= high <= scale.high
        assert probabilities[(low <= scale.scores) & (scale.scores <= high)].sum() >= float(level) - 1e-9
    assert sum(answer["bands"].values()) == pytest.approx(1)
    assert answer["p_at_cutoff"] == pytest.approx(probabilities[scale.scores >= scale.cutoff].sum())
    assert answer["sd"] ** 2 == pytest.approx(probabilities @ scale.scores**2 - answer["mean"] ** 2, abs=1e-8)


@pytest.mark.parametrize(
    ("score", "band"), [(4, "minimal"), (5, "mild"), (10, "moderate"), (19, "moderately_severe"), (24, "severe")]
)
def test_phq_bands(score, band):
    assert distribution.describe(np.eye(25)[score], Scale.parse("phq8"))["bands"][band] == 1


@given(st.integers(0, 10_000), st.integers(0, 24))
def test_crps_is_its_definition_by_expectations(seed, observed):
    p, scores = np.random.default_rng(seed).dirichlet(np.ones(25)), np.arange(25)
    expected = p @ abs(scores - observed) - p @ abs(scores[:, None] - scores) @ p / 2
    assert distribution.crps(p[None], np.array([observed]))[0] == pytest.approx(expected)


@pytest.mark.parametrize("text", ["phq7", "0:24", "0:24:0", "0:24:25", "5:1:3", "0:9999:10", "0:2.5:1", ""])
def test_a_bad_scale_is_refused(text):
    with pytest.raises(ValueError, match="LOW:HIGH:CUTOFF"):
        Scale.parse(text)


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.68, 0.9]))
def test_a_calibrated_model_has_its_level_of_pit_values_in_the_centre(seed, level):
    truth = np.random.default_rng(seed).dirichlet(np.full(25, 0.5))
    shares = distribution.central_share(np.tile(truth, (25, 1)), np.arange(25), level)
    assert truth @ shares == pytest.approx(level)
