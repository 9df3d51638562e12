"""A line through a trained model's log-odds of reaching each score. `risk` is the case of two scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.bundle import Bundle

SUREST = 1e-12
SLOPES = (0.05, 4.0)  # above 0, so that no two people change places
PENALTY = 0.5  # a unit normal prior on the log slope and the offset, which stops a few people giving certainty


@dataclass(frozen=True)
class Recalibration:
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(**bundle.config.get("recalibration", {}))

    @classmethod
    def fit(cls, probabilities: FloatArray, observed: IntArray) -> Self:
        """By penalised likelihood, on one forecast a person: (N, K) and N indices."""
        from scipy.optimize import minimize

        def loss(line: FloatArray) -> float:
            likelihood = cls(np.exp(line[0]), line[1])(probabilities)[np.arange(len(observed)), observed]
            return float(PENALTY * line @ line - np.log(likelihood + SUREST).sum())

        log_slope, offset = minimize(loss, (0, 0), method="L-BFGS-B", bounds=(np.log(SLOPES), (None, None))).x
        return cls(float(np.exp(log_slope)), float(offset))

    def __call__(self, probabilities: FloatArray) -> FloatArray:
        """Of each score, lowest first: (..., K) -> (..., K)."""
        if self == Recalibration():
            return probabilities
        reached = np.flip(np.flip(probabilities, -1).cumsum(-1), -1)[..., 1:].clip(SUREST, 1 - SUREST)
        below = expit(-self.slope * logit(reached) - self.offset)
        return np.asarray(np.diff(below, prepend=0, append=1))

    def chance(self, probability: float) -> float:
        return float(self(np.array([1 - probability, probability]))[1])

    def after(self, earlier: Recalibration) -> Recalibration:
        return Recalibration(self.slope * earlier.slope, self.slope * earlier.offset + self.offset)
