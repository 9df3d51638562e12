from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

from planted import SETTINGS
from tenuto_core import distribution
from tenuto_core.errors import CannotTrainError
from tenuto_features.text.source import EncoderSource
from tenuto_training.release.evidence import Evidence
from tenuto_training.severity import training
from tenuto_training.severity.model import Blend, reasons_to_abstain
from tenuto_training.severity.network import Network, gaussian_nll
from tenuto_training.severity.speech import new_words, weigh
from tenuto_training.trials import Example, sweep_here

QUICK = SETTINGS.severity.model_copy(update={"seeds": [0], "epochs": 8})


def examples(people=150, seed=0, signal=1.0):
    random = np.random.default_rng(seed)
    made = []
    for i, score in enumerate(random.binomial(24, random.beta(2, 3, people)).tolist()):
        rows = random.normal(size=(random.integers(10, 20), 16))
        rows[:, 0] += signal * (score - 10 + random.normal(0, 2)) / 8
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        made.append(Example(f"p{i}", i % 5 == 0, rows.astype(np.float32), score, np.full(len(rows), 15, np.float32)))
    return made


def train(given):
    return training.train(given, SETTINGS.scale, EncoderSource("none", "0", ("en",)), QUICK, sweep_here)


@pytest.fixture(scope="module")
def bundle():
    return train(examples())


def test_it_learns_and_its_intervals_hold_early_and_late(bundle):
    """Coverage is a promise on average over corpora: one of 120 people can be narrow by luck."""
    bundles, fresh = [bundle, *(train(examples(seed=seed)) for seed in (1, 2, 3))], examples(300, seed=99)
    assert all(Evidence(**each.evidence).beats_constant for each in bundles)
    truth, deviations = np.array([example.target for example in fresh]), []
    for spoken in (1, 5, None):
        predicted = np.array(
            [[blend(weigh(e.features[:spoken], e.words[:spoken])) for e in fresh] for blend in map(Blend, bundles)]
        )
        low, high = distribution.interval(predicted, 0.9)
        assert 0.88 <= ((low <= truth) & (truth <= high)).mean() <= 0.96
        deviations.append(distribution.moments(predicted, SETTINGS.scale)[1].mean())
    assert deviations == sorted(deviations, reverse=True)


def test_the_test_split_changes_no_weight(bundle):
    spoiled = train([replace(e, target=24 - e.target, features=-e.features) if e.test else e for e in examples()])
    assert (spoiled.config, spoiled.reference) == (bundle.config, bundle.reference)
    assert all(np.array_equal(spoiled.tensors[name], value) for name, value in bundle.tensors.items())


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_beat_a_constant(seed):
    assert not Evidence(**train(examples(60, seed, signal=0)).evidence).beats_constant


def test_filler_and_repetition_change_nothing(bundle):
    blend, example = Blend(bundle), max(examples(seed=5), key=lambda e: e.target)
    texts = [f"this is utterance number {i} of the interview" for i in range(len(example.features))]
    plain = blend(weigh(example.features, new_words(texts)))
    twice = blend(weigh(np.tile(example.features, (2, 1)), new_words(texts + [f"{t.upper()}!" for t in texts])))
    np.testing.assert_array_equal(twice, plain)

    filler = -example.features.mean(0) / np.linalg.norm(example.features.mean(0))
    rows = np.array([row for said in example.features for row in (said, filler, filler)])
    padded = [text for i, said in enumerate(texts) for text in (said, "Um, " * i + "yeah okay.", ".")]
    np.testing.assert_array_equal(blend(weigh(rows, new_words(padded))), plain)


def test_filler_alone_abstains_but_terse_answers_count():
    assert list(reasons_to_abstain(["Yeah.", "mhm", "oh, okay", "I see", "right"], 5, ["en"])) == ["too_little_speech"]
    assert new_words(["Hopeless.", "No appetite.", "no", "NO APPETITE"]).tolist() == [1, 2, 0, 0]


def test_a_few_words_stay_near_the_prior(bundle):
    blend, prior = Blend(bundle), bundle.tensors["prior"]
    spread = [
        distribution.moments(blend(weigh(e.features[:1], np.float32([5]))), SETTINGS.scale)[1] for e in examples(20)
    ]
    assert np.mean(spread) > 0.8 * distribution.moments(prior, SETTINGS.scale)[1]


def test_repeat_visits_do_not_weaken_the_ridge_penalty():
    random = np.random.default_rng(0)
    means, targets, people, folds = (
        random.normal(size=(40, 60)),
        random.normal(size=40),
        list(map(str, range(40))),
        np.arange(40) % 4,
    )
    once = training._fit_linear(means, targets, people, folds)
    thrice = training._fit_linear(np.tile(means, (3, 1)), np.tile(targets, 3), people * 3, np.tile(folds, 3))
    np.testing.assert_allclose(thrice, once, atol=1e-9)


def test_too_few_people_are_a_reason():
    with pytest.raises(CannotTrainError, match="needs 20 people"):
        training.check_trainable(examples(10), SETTINGS.scale)


def test_binary_labels_given_as_scores_train_nothing():
    with pytest.raises(CannotTrainError, match="one side of the cutoff"):
        training.check_trainable([replace(e, target=e.target % 2) for e in examples()], SETTINGS.scale)


def test_no_step_depends_on_later_ones_or_on_batch_mates():
    torch.manual_seed(0)
    network, batch = Network(16, 8).eval(), torch.randn(3, 12, 16)
    torch.testing.assert_close(network(batch)[1, :5], network(batch[1:2, :5])[0])


def test_the_loss_is_the_gaussian_density():
    loss = gaussian_nll(torch.tensor([0.5, np.log(2.0)]), torch.tensor(3.0))
    assert float(loss) + np.log(2 * np.pi) / 2 == pytest.approx(-norm.logpdf(3, 0.5, 2))
