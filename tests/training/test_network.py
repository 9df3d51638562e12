import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.trial import build_network
from tenuto_training.severity import losses, network
from tenuto_training.severity.epochs import predict
from tenuto_training.severity.network import Backbone, CausalNetwork, Shape, real_steps

recipes = st.builds(
    dict,
    output=st.sampled_from(["one", "sequence"]),
    layers=st.integers(1, 2),
    bidirectional=st.booleans(),
    attention=st.booleans(),
    residual=st.booleans(),
    causal=st.booleans(),
).map(lambda given: Recipe(**given | {"hidden": 4, "causal": given["causal"] and not given["bidirectional"]}))
lengths = st.lists(st.integers(1, 9), min_size=1, max_size=4).map(torch.tensor)


def test_the_preset_has_the_papers_parameters():
    assert sum(weights.numel() for weights in build_network(384, Recipe()).parameters()) == 2_703_403


@pytest.mark.parametrize("short", [0, 512])
def test_the_backbone_is_a_packed_bilstm_with_multi_head_attention(short, monkeypatch):
    monkeypatch.setattr(network, "SHORT", short)
    torch.manual_seed(0)
    ours = Backbone(6, Shape(4, layers=2, bidirectional=True, causal=False))
    lstm, attention = (
        nn.LSTM(6, 4, 2, batch_first=True, bidirectional=True),
        nn.MultiheadAttention(8, 4, batch_first=True),
    )
    for name, weights in lstm.named_parameters():
        kind, _, layer = name.removesuffix("_reverse").rpartition("_l")
        weights.data = getattr((ours.backwards if "reverse" in name else ours.forwards)[int(layer)], f"{kind}_l0").data
    attention.in_proj_weight, attention.in_proj_bias = ours.queries_keys_values.parameters()
    attention.out_proj = ours.attended

    batch, sizes = torch.randn(3, 7, 6), torch.tensor([4, 7, 1])
    states = pad_packed_sequence(lstm(pack_padded_sequence(batch, sizes, True, enforce_sorted=False))[0], True)[0]
    real = real_steps(sizes, 7)
    expected = states + attention(states, states, states, key_padding_mask=~real)[0]
    torch.testing.assert_close(ours(batch, sizes)[real], expected[real])


@given(recipes | st.none(), lengths)
def test_padding_and_batch_mates_change_no_prediction(recipe, sizes):
    torch.manual_seed(0)
    model = (build_network(6, recipe) if recipe else CausalNetwork(5, 4)).eval()
    batch = torch.rand(len(sizes), 12, 6) + 0.1  # its padding is noise
    interviews = [row[:size] for row, size in zip(batch, sizes, strict=True)]
    padded, together = model(batch, sizes).detach().numpy(), predict(model, interviews)
    for i, interview in enumerate(interviews):
        [alone] = predict(model, [interview])
        np.testing.assert_allclose(together[i], alone, atol=1e-5)
        np.testing.assert_allclose(padded[i, : len(alone)], alone, atol=1e-5)


@given(recipes.filter(lambda recipe: recipe.output == "sequence"))
def test_only_a_recipe_labelled_as_hindsight_sees_later_utterances(recipe):
    torch.manual_seed(0)
    model, interview = build_network(6, recipe.model_copy(update={"hidden": 16})), 3 * torch.randn(8, 6)
    whole, part = predict(model, [interview, interview[:2]])
    assert (np.abs(whole[:2] - part).max() > 1e-5) == recipe.hindsight


@given(st.floats(-3, 3), st.floats(0.05, 5), st.floats(2, 50), st.floats(-3, 3))
def test_the_losses_agree_with_scipy(location, scale, degrees, target):
    outputs, targets = torch.from_numpy(np.array([location, np.log(scale), degrees])), torch.tensor(np.float64(target))
    assert losses.gaussian(outputs, targets).item() == pytest.approx(-2 * stats.norm.logpdf(target, location, scale))
    assert losses.student_t(outputs, targets).item() == pytest.approx(-stats.t.logpdf(target, degrees, location, scale))
    weighted = 3 * np.log(2 * np.pi) + 2 * np.log(scale**2) + 0.5 * (target - location) ** 2 / scale**2
    assert losses.gaussian(outputs, targets, 3, 2, 0.5).item() == pytest.approx(weighted)
    errors = [losses.mae(outputs, targets).item(), losses.mse(outputs, targets).item()]
    assert errors == pytest.approx([abs(target - location), (target - location) ** 2])
