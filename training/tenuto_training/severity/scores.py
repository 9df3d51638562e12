"""How good distributions over whole scores were. All is in points, but NLL, in nats of a whole score."""

import math
from collections.abc import Sequence

import numpy as np

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray, IntArray

STAGES = {"quarter": 0.25, "half": 0.5}  # of an interview's utterances
ECE_BINS = 5


def step_at(share: float, length: int) -> int:
    """The index of the utterance by whose end this share of them has been said."""
    return math.ceil(share * length) - 1


def after(share: float, trajectories: Sequence[FloatArray]) -> FloatArray:
    """Each interview's row at that point: a (T, C) each -> (N, C)."""
    return np.stack([steps[step_at(share, len(steps))] for steps in trajectories])


def by_interview(probabilities: FloatArray, observed: IntArray) -> dict[str, FloatArray]:
    """(N, K) and N indices -> (N,) of each. `error` is the median's, and `squared_error` the mean's."""
    indices = np.arange(probabilities.shape[1])
    mean, (low, high) = probabilities @ indices, distribution.interval(probabilities, 0.9)
    return {
        "error": np.abs(distribution.quantile(probabilities, 0.5) - observed).astype(float),
        "squared_error": (mean - observed) ** 2,
        "sd": np.sqrt((probabilities * (indices - mean[:, None]) ** 2).sum(1)),
        "nll": -np.log(probabilities[np.arange(len(observed)), observed].clip(1e-12)),
        "crps": distribution.crps(probabilities, observed),
        "coverage_90": ((low <= observed) & (observed <= high)).astype(float),
        "pit_90": distribution.central_share(probabilities, observed, 0.9),
    }


def overall(each: dict[str, FloatArray]) -> dict[str, float]:
    """From `by_interview`. ECE is the paper's: the gap between deviation and error, in bins of deviation."""
    sd, error, sizes = binned(each["sd"], each["error"])
    return {
        "mae": float(each["error"].mean()),
        "rmse": math.sqrt(each["squared_error"].mean()),
        "nll": float(each["nll"].mean()),
        "crps": float(each["crps"].mean()),
        "ece": float(np.average(np.abs(sd - error), weights=sizes)),
        "coverage_90": float(each["coverage_90"].mean()),
        "pit_90": float(each["pit_90"].mean()),
    }


def binned(by: FloatArray, values: FloatArray, bins: int = ECE_BINS) -> tuple[FloatArray, FloatArray, IntArray]:
    """The means of `by` and of `values`, and the size, of equal bins in order of `by`."""
    groups = np.array_split(np.argsort(by, kind="stable"), min(bins, len(by)))
    means = np.array([[by[group].mean(), values[group].mean()] for group in groups])
    return means[:, 0], means[:, 1], np.array([len(group) for group in groups])
