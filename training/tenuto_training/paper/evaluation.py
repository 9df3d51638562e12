"""From a recipe's outputs, an (S, 3) array for each interview, to the paper's figures and to distributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import special

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.paper.recipe import PROBABILISTIC, Recipe
from tenuto_training.severity.losses import gaussian, student_t
from tenuto_training.severity.scores import after, by_interview

Outputs = Sequence[FloatArray]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Of one split. MAE, RMSE and NLL are over every output. Each interview counts the same, as in a baseline's."""

    observed: IntArray  # each score's index on the scale
    size: int
    recipe: Recipe

    @property
    def targets(self) -> FloatArray:
        return self._to_target(self.observed)

    def error(self, outputs: Outputs, power: int = 1) -> float:
        """Of the median, in points: the MAE, or with a power of 2 the RMSE."""
        location = np.concatenate(outputs)[:, 0].clip(0, self._to_target(self.size - 1))
        points = np.expm1(location) if self.recipe.log_target else location
        errors = np.abs(points - np.repeat(self.observed, list(map(len, outputs))))
        return float(_mean(errors**power, outputs) ** (1 / power))

    def residual_deviation(self, outputs: Outputs) -> float:
        """It stands in for the scale of a network that was trained without one."""
        return float(np.sqrt(np.mean((after(1, outputs)[:, 0] - self.targets) ** 2)) + 1e-6)

    def figures(self, outputs: Outputs, deviation: float) -> dict[str, float]:
        """`nll` is the negative log density of the target, so in log space with `log_target`."""
        each = by_interview(self.probabilities(outputs, deviation), self.observed)
        figures = {"mae": self.error(outputs), "rmse": self.error(outputs, 2)}
        if self.recipe.loss in PROBABILISTIC:
            figures["nll"] = self._nll(outputs)
        figures |= {name: float(each[name].mean()) for name in ("crps", "coverage_90")}
        return {name: float(value) for name, value in figures.items()}

    def probabilities(self, outputs: Outputs, deviation: float) -> FloatArray:
        """Over whole scores, at each interview's end: (N, K). The edges between scores are mapped, and never sigma."""
        location, log_scale, degrees = after(1, outputs).astype(np.float64).T[..., None]
        scale = np.exp(log_scale) if self.recipe.loss in PROBABILISTIC else deviation
        edges = (self._to_target(np.arange(self.size - 1) + 0.5) - location) / scale
        below = special.stdtr(degrees, edges) if self.recipe.loss == "student_t" else special.ndtr(edges)
        return np.asarray(np.diff(below, prepend=0, append=1))

    def _nll(self, outputs: Outputs) -> float:
        steps = torch.from_numpy(np.concatenate(outputs)).double()
        targets = torch.from_numpy(np.repeat(self.targets, list(map(len, outputs))))
        nll = student_t(steps, targets) if self.recipe.loss == "student_t" else gaussian(steps, targets) / 2
        return _mean(nll.numpy(), outputs)

    def _to_target(self, indices: Any) -> FloatArray:
        return np.asarray(np.log1p(indices) if self.recipe.log_target else indices, np.float64)


def _mean(values: FloatArray, outputs: Outputs) -> float:
    lengths = np.array(list(map(len, outputs)))
    return float(np.average(values, weights=np.repeat(1 / lengths, lengths)))
