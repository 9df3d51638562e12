from dataclasses import replace

import numpy as np
import pytest

from planted import CHANNELS, train_risk, voice, voice_examples
from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Interview
from tenuto_training.release.evidence import Evidence
from tenuto_training.risk.model import RiskModel

ROWS = voice(np.random.default_rng(5), positive=True)


def predict(bundle, rows, channels=CHANNELS):
    return RiskModel(bundle).predict(Interview(acoustics=Acoustics(tuple(channels), rows)))


def test_it_is_calibrated_to_the_prevalence_and_flags_at_its_specificity(risk_bundle):
    assert Evidence(**risk_bundle.evidence).beats_constant
    answers = [(e.target, predict(risk_bundle, e.features).numbers) for e in voice_examples(600, seed=1)]
    scored = [(label, numbers["probability"], numbers["flag"]) for label, numbers in answers if numbers]
    labels, probabilities, flags = map(np.array, zip(*scored, strict=True))
    assert len(scored) > 0.97 * len(answers)
    assert probabilities.mean() == pytest.approx(labels.mean(), abs=0.05)
    assert 1 - flags[labels == 0].mean() == pytest.approx(0.8, abs=0.1)
    assert flags[labels == 1].mean() > 0.9


def test_the_planted_channels_are_named(risk_bundle):
    largest = predict(risk_bundle, ROWS).numbers["biomarkers"]
    assert set(list(dict.fromkeys(each["name"].split(".")[1] for each in largest))[:2]) == {"pitch", "energy"}


def test_another_family_is_added_where_entropy_is_not_enough_and_other_units_are_not_scored():
    units = np.array([1e-6, 1, 1, 1, 1, 1])
    examples = [
        replace(e, features=(e.features + 0.3 * e.target * (units < 1)) * units) for e in voice_examples(signal=False)
    ]
    bundle = train_risk(examples)
    assert (bundle.config["besides_entropy"], Evidence(**bundle.evidence).beats_constant) == ("pooled", True)
    rows = next(example.features for example in examples if example.target)
    assert predict(bundle, rows).numbers["biomarkers"][0]["name"].startswith("pooled.pitch.")
    assert list(predict(bundle, rows / units).reasons) == ["unfamiliar_voice"]


def test_a_longer_interview_is_scored_at_a_length_that_was_trained_on(risk_bundle):
    longer = predict(risk_bundle, np.repeat(ROWS, 2, axis=0) + np.tile([[0], [1e-6]], (len(ROWS), 1)))
    assert longer.numbers["probability"] == pytest.approx(predict(risk_bundle, ROWS).numbers["probability"], abs=1e-3)


def test_a_broken_channel_that_hardly_matters_is_ignored(risk_bundle):
    least = int(np.argmin(np.abs(risk_bundle.tensors["weights"][: len(CHANNELS)])))
    zeroed, missing = (predict(risk_bundle, np.where(np.arange(6) == least, v, ROWS)).numbers for v in (0, np.nan))
    assert zeroed["probability"] == missing["probability"]


def test_channels_are_matched_by_name(risk_bundle):
    assert predict(risk_bundle, ROWS[:, ::-1], [c.upper() for c in CHANNELS[::-1]]) == predict(risk_bundle, ROWS)
    with pytest.raises(InputError, match=r"missing: pitch; unexpected: F0.*trained on the planter"):
        predict(risk_bundle, ROWS, ["F0", *CHANNELS[1:]])


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (ROWS[:29], "too_little_speech"),
        (ROWS[:0], "too_little_speech"),
        (ROWS * np.nan, "too_little_speech"),
        (ROWS * 0, "unfamiliar_voice"),
        (np.pad(ROWS, ((0, 50), (0, 0))), "unfamiliar_voice"),
        (ROWS * [0, 1, 1, 1, 1, 1], "unfamiliar_voice"),
        (np.vstack([[-999, -999, 0, 0, 0, 0], ROWS[1:]]), "unfamiliar_voice"),
        (np.tile(ROWS, (10, 1)), "too_long"),
        (ROWS * [np.nan, np.nan, np.nan, 1, 1, 1], "unfamiliar_voice"),
    ],
)
def test_it_abstains(risk_bundle, rows, reason):
    prediction = predict(risk_bundle, rows)
    assert (list(prediction.reasons), prediction.numbers) == ([reason], {})


def test_the_test_split_changes_no_weight(risk_bundle):
    spoiled = train_risk(
        [replace(e, target=1 - e.target, features=e.features[:9]) if e.test else e for e in voice_examples()]
    )
    assert spoiled.config == risk_bundle.config
    assert all(np.array_equal(spoiled.tensors[name], value) for name, value in risk_bundle.tensors.items())


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_beat_a_constant(seed):
    assert not Evidence(**train_risk(voice_examples(50, seed, signal=False)).evidence).beats_constant


def test_metrics_are_given_for_each_source():
    examples = [replace(example, source="ab"[i < 30]) for i, example in enumerate(voice_examples())]
    metrics = train_risk(examples).metrics
    assert (metrics["a/test_interviews"], metrics["b/test_interviews"]) == (10, 6)
    assert metrics["test_brier"] == pytest.approx((10 * metrics["a/test_brier"] + 6 * metrics["b/test_brier"]) / 16)
