"""What held-out predictions say about a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tenuto_core.arrays import FloatArray

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Evidence:
    """A model's mean loss and a constant prediction's, on people that it did not train on."""

    loss: str
    people: int
    model: float
    constant: float
    gain_at_least: float  # the one-sided 95% lower bound of `constant - model`

    @property
    def beats_constant(self) -> bool:
        """A lower mean is not enough: on a few dozen people, noise often has one."""
        return self.gain_at_least > 0

    def __str__(self) -> str:
        return (
            f"{self.loss} {self.model:.3f} against a constant's {self.constant:.3f} on {self.people} held-out people; "
            f"the gain's {CONFIDENCE:.0%} lower bound is {self.gain_at_least:+.3f}"
        )


def compare(loss: str, model: FloatArray, constant: FloatArray, people: Sequence[str]) -> Evidence:
    """Paired, and by person, since one person's interviews are not independent. Each array is (N,)."""
    _, person = np.unique(people, return_inverse=True)
    ours, theirs = (np.bincount(person, losses) / np.bincount(person) for losses in (model, constant))
    gain, count = theirs - ours, len(ours)
    bound = gain.mean() - stdtrit(count - 1, CONFIDENCE) * gain.std(ddof=1) / np.sqrt(count)
    return Evidence(loss, count, float(ours.mean()), float(theirs.mean()), float(bound))
