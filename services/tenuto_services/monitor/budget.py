"""One chance of a false alarm, shared equally among every sequential test of both models."""

from dataclasses import dataclass
from functools import cache
from math import log

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.reference import SIGNALS

# Each signal up and down, and for each model its abstentions and three tests of calibration.
TESTS = sum(2 * len(signals) + 4 for signals in SIGNALS.values())
RESTARTS = 0.15  # a sum of our log likelihood ratios passes h at most this times exp(-h) an interview
MISMATCH = 0.05  # deviations by which a fold's model may differ from the one that is served
ONE_DEVIATION = 0.95  # as a mean normal score; ranks lose a little of it
ALLOWANCES = np.arange(0.4, 1.5, 0.05)


@dataclass(frozen=True)
class Limits:
    """A test sums each normal score less `allowance`, and alarms at `limit`."""

    allowance: float
    limit: float


@dataclass(frozen=True)
class Budget:
    chance: float  # of any alarm
    interviews: int  # in so many

    @property
    def ratio_limit(self) -> float:
        """For a sum of log likelihood ratios, which needs no reference."""
        return log(RESTARTS * self.interviews * TESTS / self.chance)

    def rank_limits(self, people: int) -> Limits:
        return _rank_limits(self.chance / TESTS, self.interviews, people)


@cache
def _rank_limits(chance: float, interviews: int, people: int) -> Limits:
    """Of those that keep to `chance`, the quickest to see a shift of one deviation.

    A reference is a sample, so drift-free scores have a mean and a spread that are a little off, and stay off all year.
    The chance is averaged over both errors.
    """
    from scipy.optimize import brentq  # `status` would wait for it

    errors = np.linspace(-6, 6, 97)
    density = np.exp(-(errors**2) / 2) / np.exp(-(errors**2) / 2).sum()
    mean, variance = errors[:, None] * np.sqrt(1 / people + MISMATCH**2), np.exp(errors * np.sqrt(2 / people))
    variance /= density @ variance

    def excess(log_limit: float, allowance: float) -> float:
        runs = _run_length(mean - allowance, variance, np.exp(log_limit))
        return float(density @ -np.expm1(-interviews / runs) @ density - chance)

    sound = [Limits(k, float(np.exp(brentq(excess, -5, 25, (k,), xtol=1e-3)))) for k in ALLOWANCES.tolist()]
    return min(sound, key=lambda each: _run_length(np.array(ONE_DEVIATION - each.allowance), np.ones(1), each.limit)[0])


def _run_length(step: FloatArray, variance: FloatArray, limit: float) -> FloatArray:
    """Mean interviews to an alarm, where the sum's steps have this mean and variance: Siegmund's approximation."""
    step, reach = np.where(np.abs(step) < 1e-4, 1e-4, step), limit + 1.166 * np.sqrt(variance)
    exponent = np.minimum(-2 * step * reach / variance, 500)
    return np.asarray((np.expm1(exponent) - exponent) * variance / (2 * step**2))
