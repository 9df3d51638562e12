"""One distribution from the members' outputs: a cumulative logit, shaped by the scores' own distribution."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.severity.scores import after, step_at
from tenuto_training.severity.speech import Speech

MEMBERS = 4  # the networks, then each regressor
# Each coefficient's start and bounds.
COEFFICIENTS = (
    # A member's weight may not be negative: out of fold, one that has learned nothing is slightly anti-correlated with
    # the scores, which would pass for skill.
    *[(0.5, (0, None))] * MEMBERS,
    (0, (None, None)),  # an offset
    (0, (-2, 2)),  # the log spread
    (0, (0, 2)),  # its slope on the networks' log scale
    # The log of the words, and of the utterances, at which trust is halved. That takes ten words at the least: a corpus
    # has too few openings that short to show what they are worth.
    (3, (2.3, 8)),
    (0, (-3, 6)),
)
PENALTY = 0.05
EVENNESS = 2.0  # draws the members' weights together, since a small corpus cannot tell which is best
EXTREME_SHARE, EXTREME_COUNT = 0.02, 10  # interviews past each limit of the location: whichever is fewer
OPTIMISM = 6  # a fit's own errors are too small by about this, over the number of interviews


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
    horizon: FloatArray  # words and utterances; trust stops growing here, where interviews were too few to check it
    widening: FloatArray  # of the log spread: (1,)
    limits: FloatArray  # of the location: an interview more extreme than nearly all of the corpus is no surer a case

    def __call__(self, steps: FloatArray) -> FloatArray:
        """`member_steps`, (N, 7) -> probabilities (N, K)."""
        location, log_scale = self.latent(steps).T[..., None]
        below = expit((logit(self.prior.cumsum()[:-1]) - location.clip(*self.limits)) / np.exp(log_scale))
        return np.asarray(np.diff(below, prepend=0, append=1))

    def latent(self, steps: FloatArray) -> FloatArray:
        """The location and log scale of the logit: (N, 2). With little said, both are near 0: the prior."""
        weights, (offset, spread, slope), halves = np.split(self.coefficients, [MEMBERS, MEMBERS + 3])
        estimates, log_scale, said = steps[:, :MEMBERS], steps[:, MEMBERS], np.minimum(steps[:, -2:], self.horizon)
        trust = (said / (said + np.exp(halves)) * (1 + np.exp(halves) / self.horizon)).prod(1)
        location = trust * (estimates @ weights + offset)
        return np.column_stack([location, trust**2 * (spread + slope * log_scale) + self.widening])


def member_steps(networks: FloatArray, regressors: FloatArray, speech: Speech) -> FloatArray:
    """After each utterance, (T, 7): each member's estimate, the networks' log scale, and the words and utterances."""
    return np.column_stack([networks[:, 0], regressors, networks[:, 1], speech.words.cumsum(), speech.novelty.cumsum()])


def fit_calibrator(steps: list[FloatArray], observed: IntArray, size: int) -> Calibrator:
    """Maximum likelihood on out-of-fold `member_steps` and a score's index for each interview."""
    prior, horizon = smoothed(observed, size), np.quantile([each[-1, -2:] for each in steps], 0.95, axis=0)
    positions, shares = zip(*(_positions(len(each)) for each in steps), strict=True)
    rows = np.concatenate([each[at] for each, at in zip(steps, positions, strict=True)])
    weights, truth = np.concatenate(shares), np.repeat(observed, [len(at) for at in positions])

    def raw(coefficients: FloatArray) -> Calibrator:
        return Calibrator(prior, coefficients, horizon, np.zeros(1), np.array([-np.inf, np.inf]))

    def loss(coefficients: FloatArray) -> float:
        likelihood = raw(coefficients)(rows)[np.arange(len(rows)), truth]
        penalty = PENALTY * np.square(coefficients[:-2]).sum() + EVENNESS * MEMBERS * coefficients[:MEMBERS].var()
        return float(penalty - weights @ np.log(likelihood + 1e-12))

    start, bounds = zip(*COEFFICIENTS, strict=True)
    fitted = raw(minimize(loss, start, method="L-BFGS-B", bounds=bounds).x)
    tail = min(EXTREME_SHARE, EXTREME_COUNT / len(steps))
    limits = np.quantile(fitted.latent(after(1, steps))[:, 0], [tail, 1 - tail])
    return replace(fitted, widening=np.array([OPTIMISM / len(steps)]), limits=limits)


def _positions(length: int) -> tuple[list[int], list[float]]:
    """The steps to calibrate on, and their weights. The opening, a quarter and a half count as much as the end.

    The opening is utterances 1, 2, 4 and so on. Without them, a long interview's first minutes would go unchecked.
    """
    quarter, half = step_at(0.25, length), step_at(0.5, length)
    opening = [2**power - 1 for power in range(max(quarter, 1).bit_length())]
    return [*opening, quarter, half, length - 1], [1 / 6 / len(opening)] * len(opening) + [1 / 6, 1 / 6, 1 / 2]
