"""The paper's family of networks: an LSTM, self-attention with a residual, and heads for a distribution.

Each network maps right-padded interviews (B, T, D) and their lengths (B,) to outputs (B, S, C), whose first three
channels are the location, log scale and degrees of freedom. Padding changes no output of a real step.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, softplus

HEADS = 4
SHORT = 512  # steps, up to which plain products train faster on a CPU than the fused attention kernel
MIN_DEGREES = 2.0  # below this a Student's t has no variance


@dataclass(frozen=True)
class Shape:
    hidden: int  # units in each direction
    dropout: float = 0
    layers: int = 1
    bidirectional: bool = False
    attention: bool = True
    residual: bool = True
    causal: bool = True  # attention sees no later utterance

    @property
    def width(self) -> int:
        return self.hidden * (1 + self.bidirectional)


class Backbone(nn.Module):
    def __init__(self, inputs: int, shape: Shape) -> None:
        super().__init__()
        self.shape, self.dropout = shape, nn.Dropout(shape.dropout)
        sizes = [inputs] + [shape.width] * (shape.layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(size, shape.hidden) for size in sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, shape.hidden) for size in sizes if shape.bidirectional)
        if shape.attention:
            self.queries_keys_values = nn.Linear(shape.width, 3 * shape.width)
            self.attended = nn.Linear(shape.width, shape.width)

    def forward(self, embeddings: Tensor, lengths: Tensor) -> Tensor:
        """-> (B, T, width).

        The backward direction is a second LSTM on each interview reversed within its own length. That equals a packed
        BiLSTM, and unlike one it runs on the CPU's fused kernels.
        """
        states = embeddings.transpose(0, 1).contiguous()
        for layer, lstm in enumerate(self.forwards):
            directions = [lstm(states)[0]]
            if self.shape.bidirectional:
                directions.append(_reversed(self.backwards[layer](_reversed(states, lengths))[0], lengths))
            states = self.dropout(torch.cat(directions, -1))
        states = states.transpose(0, 1).contiguous()
        if not self.shape.attention:
            return states
        query, key, value = self.queries_keys_values(states).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        context = _attend(query, key, value, None if self.shape.causal else real_steps(lengths, states.shape[1]))
        attended: Tensor = self.attended(context.transpose(1, 2).flatten(2))
        return attended + states if self.shape.residual else attended


class Heads(nn.Module):
    def __init__(self, width: int, hidden: int, min_scale: float) -> None:
        super().__init__()
        self.min_scale = min_scale
        self.location, self.spread = (
            nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, outputs)) for outputs in (1, 2)
        )

    def forward(self, states: Tensor) -> Tensor:
        """(..., width) -> (..., 3), in full precision."""
        scale, degrees = softplus(self.spread(states).float()).unbind(-1)
        location = self.location(states).float()[..., 0]
        return torch.stack([location, (scale + self.min_scale).log(), degrees + MIN_DEGREES], -1)


class PaperNetwork(nn.Module):
    """Sequence-to-sequence, with an output for each utterance, or sequence-to-one, from their mean."""

    def __init__(self, inputs: int, shape: Shape, to_one: bool) -> None:
        super().__init__()
        self.to_one, self.backbone, self.heads = to_one, Backbone(inputs, shape), Heads(shape.width, shape.hidden, 1e-3)

    def forward(self, embeddings: Tensor, lengths: Tensor) -> Tensor:
        states = self.backbone(embeddings, lengths)
        if self.to_one:
            real = real_steps(lengths, states.shape[1])[..., None]
            states = (states.float() * real).sum(1, keepdim=True) / lengths[:, None, None]
        outputs: Tensor = self.heads(states)
        return outputs


class CausalNetwork(nn.Module):
    """The served kind. Each step's output comes from a weighted mean of the states so far, and of no later one."""

    def __init__(self, inputs: int, hidden: int, dropout: float = 0) -> None:
        super().__init__()
        self.backbone, self.heads = Backbone(inputs, Shape(hidden, dropout)), Heads(hidden, hidden, 0.05)
        self.salience = nn.Linear(hidden, 1)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """Unit vectors, each followed by its weight: (B, T, D + 1). A fourth output is its weight in the mean."""
        embeddings, weights = rows[..., :-1], rows[..., -1:]
        states = self.backbone(embeddings * embeddings.shape[-1] ** 0.5 / 4, lengths).float()
        weights = weights * (0.01 + self.salience(states).float().sigmoid())
        return torch.cat([self.heads((weights * states).cumsum(1) / weights.cumsum(1)), weights], -1)


def real_steps(lengths: Tensor, steps: int) -> Tensor:
    """Where there is no padding: (B,) -> (B, steps)."""
    return torch.arange(steps, device=lengths.device) < lengths[:, None]


def _attend(query: Tensor, key: Tensor, value: Tensor, real: Tensor | None) -> Tensor:
    """Each (B, heads, T, size). With `real`, (B, T), a step sees every real one; without, only those so far."""
    if real is None:
        return scaled_dot_product_attention(query, key, value, is_causal=True)
    if query.is_cuda or real.shape[1] > SHORT:
        return scaled_dot_product_attention(query, key, value, real[:, None, None])
    scores: Tensor = (query * query.shape[-1] ** -0.5) @ key.mT
    return (scores + real[:, None, None].to(scores.dtype).log()).softmax(-1) @ value


def _reversed(states: Tensor, lengths: Tensor) -> Tensor:
    """Each interview back to front, with its padding still at the end: (T, B, D) -> (T, B, D)."""
    steps = torch.arange(len(states), device=states.device)[:, None]
    rows = (lengths - 1 - steps) % len(states) * len(lengths) + torch.arange(len(lengths), device=states.device)
    return states.flatten(0, 1).index_select(0, rows.flatten()).view_as(states)
