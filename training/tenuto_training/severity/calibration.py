"""One distribution from the members' outputs: a cumulative logit, shaped by the scores' own distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from tenuto_core.arrays import FloatArray, IntArray

# The two members' weights, an offset, the log spread and its slope on the networks' log sigma, and the log of the
# number of words at which the members are trusted by half. A weight may not be negative: out of fold, a member that has
# learned nothing is slightly anti-correlated with the scores, which would pass for skill. And half
# trust takes ten words at the least: a corpus has too few openings that short to show what they are worth.
START = (1.0, 1.0, 0.0, 0.0, 0.0, 3.0)
BOUNDS = ((0, None), (0, None), (None, None), (-2, 2), (0, 2), (2.3, 8))
SPREAD = 3
PENALTY = 0.05


def marginal(observed: IntArray, size: int) -> FloatArray:
    """The constant prediction: how often each score was seen, with one more interview shared among all: (K,)."""
    return (np.bincount(observed, minlength=size) + 1 / size) / (len(observed) + 1)


def smoothed(observed: IntArray, size: int) -> FloatArray:
    """`marginal`, less ragged: in a small corpus, a score that nobody had is not one that nobody can have."""
    width = max(observed.std(), 1) * len(observed) ** -0.25
    kernel = np.exp(-0.5 * ((np.arange(size)[:, None] - np.arange(size)) / width) ** 2)
    return np.asarray(marginal(observed, size) @ (kernel / kernel.sum(1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Calibrator:
    prior: FloatArray  # (K,)
    coefficients: FloatArray
    horizon: int  # words; trust stops growing here, since longer interviews were too few to check it on

    def __call__(self, members: FloatArray) -> FloatArray:
        """Rows of network mean, network log sigma, linear mean and words so far, (N, 4) -> probabilities (N, K).

        The fewer the words, the nearer the answer stays to the prior.
        """
        network, log_sigma, linear, words = members.T
        network_weight, linear_weight, offset, spread, slope, log_half = self.coefficients
        words = np.minimum(words, self.horizon)
        trust = words / (words + np.exp(log_half))
        location = trust * (network_weight * network + linear_weight * linear + offset)
        scale = np.exp(trust * (spread + slope * log_sigma))
        below = expit((logit(self.prior.cumsum()[:-1]) - location[:, None]) / scale[:, None])
        return np.asarray(np.diff(below, prepend=0, append=1))


def fit_calibrator(steps: list[FloatArray], observed: IntArray, size: int) -> Calibrator:
    """Maximum likelihood on out-of-fold outputs, a (T, 4) array and a score's index for each interview.

    Whole interviews carry half of the weight, and their first utterance, quarter and half share the rest.
    """
    prior, horizon = smoothed(observed, size), int(np.quantile([each[-1, -1] for each in steps], 0.95))
    rows = np.concatenate([each[[0, len(each) // 4, len(each) // 2, -1]] for each in steps]).astype(np.float64)
    weights, truth = np.tile([1 / 6, 1 / 6, 1 / 6, 1 / 2], len(steps)), np.repeat(observed, 4)

    def loss(coefficients: FloatArray) -> float:
        likelihood = Calibrator(prior, coefficients, horizon)(rows)[np.arange(len(rows)), truth]
        return float(-weights @ np.log(likelihood + 1e-12) + PENALTY * coefficients[:-1] @ coefficients[:-1])

    fitted = minimize(loss, START, method="L-BFGS-B", bounds=BOUNDS).x
    fitted[SPREAD] += len(START) / len(steps)  # a fit's own errors are too small by about this share
    return Calibrator(prior, fitted, horizon)
