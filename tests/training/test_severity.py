from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from planted import SETTINGS, text_examples, train_severity
from tenuto_core import distribution
from tenuto_core.errors import CannotTrainError
from tenuto_features.text.grams import character_grams
from tenuto_training.release.evidence import Evidence
from tenuto_training.severity import training
from tenuto_training.severity.baselines import baselines
from tenuto_training.severity.model import Blend, reasons_to_abstain
from tenuto_training.severity.ridge import fit_regressors, fit_ridge
from tenuto_training.severity.scores import after
from tenuto_training.severity.speech import Speech, Talk
from tenuto_training.severity.trajectory import describe_trajectory

SCALE = SETTINGS.scale


@pytest.fixture
def bundle(severity_trained):
    return severity_trained[0]


def steps(blend, example):
    return blend(Speech.of(example.texts, example.features))[0]


def test_it_learns_and_its_intervals_hold_early_and_late(bundle):
    """Coverage is a promise on average over corpora: one of 120 people can be narrow by luck."""
    bundles = [bundle, *(train_severity(text_examples(seed=seed))[0] for seed in (1, 2, 3))]
    assert all(Evidence(**each.evidence).beats_constant for each in bundles)
    fresh, deviations = text_examples(300, seed=99), []
    trajectories = [steps(blend, example) for blend in map(Blend, bundles) for example in fresh]
    truth = np.tile([example.target for example in fresh], len(bundles))
    for share in (0.01, 0.25, 0.5, 1):
        assert 0.87 <= distribution.central_share(after(share, trajectories), truth, 0.9).mean() <= 0.93
        deviations.append(distribution.moments(after(share, trajectories), SCALE)[1].mean())
    assert deviations == sorted(deviations, reverse=True)


def test_the_same_seed_gives_the_same_weights_whatever_the_test_split_holds(bundle):
    flipped = [replace(e, target=24 - e.target, features=-e.features) if e.test else e for e in text_examples()]
    spoiled, _ = train_severity(flipped)
    assert (spoiled.config, spoiled.reference) == (bundle.config, bundle.reference)
    assert all(np.array_equal(spoiled.tensors[name], value) for name, value in bundle.tensors.items())


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_beat_a_constant(seed):
    assert not Evidence(**train_severity(text_examples(60, seed, signal=0))[0].evidence).beats_constant


def test_no_served_step_depends_on_a_later_one(bundle):
    blend, example = Blend(bundle), text_examples(1, seed=3)[0]
    whole, weights = blend(Speech.of(example.texts, example.features))
    for count in range(1, len(whole)):
        part, so_far = blend(Speech.of(example.texts[:count], example.features[:count]))
        np.testing.assert_allclose(part, whole[:count], atol=1e-6)
        np.testing.assert_allclose(so_far, weights[:count], atol=1e-5)


def test_filler_and_repetition_change_nothing(bundle):
    blend, example = Blend(bundle), max(text_examples(seed=5), key=lambda e: e.target)
    plain, texts = steps(blend, example), list(example.texts)
    twice = replace(example, texts=texts + [f"{t.upper()}!" for t in texts], features=np.tile(example.features, (2, 1)))
    np.testing.assert_array_equal(steps(blend, twice), plain)

    rows = np.array([row for said in example.features for row in (said, -said, -said)])
    padded = [text for i, said in enumerate(texts) for text in (said, "Um, " * i + "yeah okay.", ".")]
    np.testing.assert_array_equal(steps(blend, replace(example, texts=padded, features=rows)), plain)


def test_filler_alone_abstains_but_terse_answers_count():
    assert list(reasons_to_abstain(Talk(["Yeah.", "mhm", "oh, okay", "I see", "right"]), 5, ["en"])) == [
        "too_little_speech"
    ]
    assert list(reasons_to_abstain(Talk(["Fine."] * 9), 5, ["en"])) == ["too_little_speech"]


@pytest.mark.parametrize(
    ("texts", "shares"),
    [
        ("Hopeless.|No appetite.|no|NO APPETITE", [1, 1, 0, 0]),
        ("I am not depressed at all.|Um, I am not depressed at all|yeah I am, like, not depressed at all", [1, 0, 0]),
        (
            "my days|my days are|my days are all|my days are all very|my days are all very long",
            [1, 1 / 3, 1 / 4, 1 / 5, 1 / 6],
        ),
        ("I have friends|I have no friends", [1, 1]),
        ("the nights are the worst part|for me the nights are the worst part of it", [1, 0.4]),
        ("嗯嗯|我最近睡不着|嗯 我最近睡不着", [0, 1, 0]),
    ],
)
def test_only_what_is_new_counts(texts, shares):
    assert Talk(texts.split("|")).novelty == pytest.approx(shares)


def test_a_few_words_stay_near_the_prior(bundle):
    blend = Blend(bundle)
    openings = [steps(blend, replace(e, texts=["a b c d e"], features=e.features[:1]))[0] for e in text_examples(20)]
    assert distribution.moments(np.stack(openings), SCALE)[1].mean() > 0.8 * distribution.moments(blend.prior, SCALE)[1]


def test_a_caricature_is_no_surer_a_case_than_the_corpuss_extremes(bundle):
    blend, example = Blend(bundle), text_examples(1)[0]
    seen = np.stack([steps(blend, each)[-1] for each in text_examples(300, seed=7)]) @ SCALE.scores
    for sign in (-1, 1):
        pure = replace(example, features=np.tile(sign * np.eye(16, dtype=np.float32)[0], (len(example.texts), 1)))
        assert seen.min() - 1 < steps(blend, pure)[-1] @ SCALE.scores < seen.max() + 1


def test_a_trajectory_carries_over_filler_and_names_what_moved_it():
    def around(score):
        return np.roll(np.r_[0.25, 0.5, 0.25, np.zeros(22)], score - 1)

    said, rows = np.array([0, 1, 1, 0, 1], bool), np.stack([around(6), around(15), around(15)])
    answer = describe_trajectory(said, rows, np.array([1.0, 3, 4]), around(8), SCALE)
    assert [entry["score"] for entry in answer["trajectory"]] == [8, 6, 15, 15, 15]
    assert [entry["attention"] for entry in answer["trajectory"]] == [0, 1, 0.75, 0, 0.5]
    assert answer["attention"] == [0, 0.125, 0.375, 0, 0.5]
    assert answer["key_utterances"] == [{"index": 2, "shift": 9}, {"index": 1, "shift": -2}]
    assert answer["settled_at"] == 2


def test_the_regressors_keep_nothing_of_one_person():
    random = np.random.default_rng(0)
    examples = [replace(e, features=random.standard_normal((len(e.texts), 384), np.float32)) for e in text_examples(40)]
    examples[0] = replace(examples[0], texts=["zqxjkv", *examples[0].texts[1:]])
    speeches = [Speech.of(e.texts, e.features) for e in examples] + [
        Speech.of(examples[0].texts, examples[0].features)
    ] * 9
    people = [e.person for e in examples] + ["p0"] * 9  # many visits are still one person
    fitted = fit_regressors(speeches, np.arange(49.0), people)
    assert (fitted.landmarks @ np.concatenate([s.vectors for s in speeches]).T).max() < 0.75  # 1 would be a copy
    assert np.isin(character_grams(["zqxjkv"]).indices, fitted.buckets).sum() == 1  # the space


def test_wording_is_learned_where_the_vectors_say_nothing():
    examples = text_examples(100, signal=0)
    marked = [[f"{text} {'never' if e.target >= 10 else 'often'}" for text in e.texts] for e in examples]
    speeches = [Speech.of(texts, e.features) for texts, e in zip(marked, examples, strict=True)]
    targets = np.array([e.target >= 10 for e in examples], float)
    fitted = fit_regressors(speeches[:70], targets[:70], [e.person for e in examples[:70]])
    assert [fitted(speech)[-1, 2] for speech in speeches[70:]] == pytest.approx(targets[70:], abs=0.2)


def test_repeat_visits_do_not_weaken_the_ridge_penalty():
    random = np.random.default_rng(0)
    means, targets, people = random.normal(size=(40, 60)), random.normal(size=40), list(map(str, range(40)))
    thrice = fit_ridge(np.tile(means, (3, 1)), np.tile(targets, 3), people * 3)
    np.testing.assert_allclose(thrice.coef_, fit_ridge(means, targets, people).coef_, atol=1e-9)


def test_a_large_corpus_is_fitted_whole():
    random = np.random.default_rng(0)
    means = random.normal(size=(1500, 5))
    targets = means[:, 0] + random.normal(size=1500)
    fitted = fit_ridge(means, targets, list(map(str, range(1500))))
    np.testing.assert_allclose(fitted.coef_, Ridge(fitted.alpha).fit(means, targets).coef_)


def test_each_baseline_finds_its_own_signal():
    by_words = text_examples(300)
    by_length = [replace(e, texts=["so many words " * (1 + e.target)]) for e in text_examples(300, signal=0)]
    for examples, winner in (by_words, "ridge"), (by_length, "length_only"):
        truth = np.array([example.target for example in examples[200:]])
        predicted = baselines(examples[:200], examples[200:], SCALE)
        losses = {name: distribution.crps(each, truth).mean() for name, each in predicted.items()}
        assert [name for name, loss in losses.items() if loss < 0.8 * losses["constant"]] == [winner]
        assert distribution.central_share(predicted[winner], truth, 0.9).mean() > 0.8


def test_too_few_people_are_a_reason():
    with pytest.raises(CannotTrainError, match="needs 20 people"):
        training.check_trainable(text_examples(10), SCALE)


def test_binary_labels_given_as_scores_train_nothing():
    with pytest.raises(CannotTrainError, match="one side of the cutoff"):
        training.check_trainable([replace(e, target=e.target % 2) for e in text_examples()], SCALE)
