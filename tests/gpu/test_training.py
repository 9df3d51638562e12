import numpy as np
import pytest
import torch

from hosted import PHRASES, train_on_words
from planted import text_examples, train_severity
from tenuto_core.interview import Interview, Utterance
from tenuto_features.text.backends import load_encoder
from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.trial import Task, build_network, fit_recipe
from tenuto_training.scoring import load_scorer
from tenuto_training.severity import epochs
from tenuto_training.severity.network import CausalNetwork

LONG = text_examples(60, signal=2, lengths=(100, 700))  # fused attention varies from run to run only when long
NETWORKS = {"served": lambda: CausalNetwork(15, 32), "paper": lambda: build_network(16, Recipe())}


def interviews(device):
    return [torch.tensor(example.features[: 1 + 3 * i], device=device).abs() for i, example in enumerate(LONG)]


def fit(examples, seed=0, **settings):
    splits, observed = np.array([2 if e.test else e.dev for e in examples]), np.array([e.target for e in examples])
    rows, lengths = np.concatenate([e.features for e in examples]), np.array([len(e.texts) for e in examples])
    return fit_recipe(Task({(None, "mean"): rows}, lengths, observed, splits, 25), settings, seed, lambda _: None)


@pytest.mark.parametrize("kind", NETWORKS)
def test_neither_the_device_nor_batch_mates_change_a_prediction(kind):
    torch.manual_seed(0)
    network = NETWORKS[kind]()
    for weights in network.parameters():
        weights.data *= 3  # as training does, so that rounding shows
    expected = np.concatenate(epochs.predict(network, interviews("cpu")))
    together = epochs.predict(network.cuda(), interviews("cuda"))
    alone = [epochs.predict(network, [each])[0] for each in interviews("cuda")]
    for outputs in (together, alone):
        np.testing.assert_allclose(np.concatenate(outputs), expected, atol=3e-5)


@pytest.mark.parametrize("mixed_precision", [False, True])
@pytest.mark.parametrize("output", ["one", "sequence"])
@pytest.mark.parametrize("loss", ["gaussian", "student_t", "mse", "mae"])
def test_each_recipe_learns(loss, output, mixed_precision):
    examples, quick = text_examples(100, signal=2), {"hidden": 8, "layers": 1, "epochs": 8, "learning_rate": 0.02}
    result = fit(examples, loss=loss, output=output, mixed_precision=mixed_precision, **quick)
    truth = np.array([example.target for example in examples if example.test])
    assert result["test_mae"] < 0.8 * np.abs(truth - np.median(truth)).mean()


@pytest.mark.parametrize("settings", [{}, {"mixed_precision": False}, {"causal": True, "bidirectional": False}])
def test_a_seed_decides_a_recipes_result(settings):
    first, again, other = (fit(LONG, seed, epochs=2, dropout=0.1, **settings)["probabilities"] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_seed_decides_the_served_model():
    np.testing.assert_equal(train_severity(LONG)[0].tensors, train_severity(LONG)[0].tensors)


def test_divergence_is_an_error():
    with pytest.raises(FloatingPointError):
        fit(text_examples(50), hidden=8, learning_rate=1e30)


@pytest.mark.parametrize("trained_on_gpu", [True, False])
def test_a_model_from_either_device_gives_one_answer_on_both(trained_on_gpu, minilm, monkeypatch, request):
    def on(gpu):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
        load_encoder.cache_clear()

    def answer(gpu):
        on(gpu)
        return load_scorer(bundle).predict(Interview("", tuple(map(Utterance, PHRASES[::5])))).numbers["probabilities"]

    request.addfinalizer(load_encoder.cache_clear)
    on(trained_on_gpu)
    bundle = train_on_words(minilm)
    np.testing.assert_allclose(answer(True), answer(False), atol=5e-3)  # a CPU's encoder may run in bf16
