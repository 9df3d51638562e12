"""Everything that derives from probabilities over a scale's whole scores, shaped (..., K), lowest first."""

from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.scale import Scale

LEVELS = (0.68, 0.9)


def quantile(probabilities: FloatArray, level: float) -> IntArray:
    """Index of the lowest score at which the cumulative probability reaches `level`: (..., K) -> (...)."""
    return np.asarray((probabilities.cumsum(-1)[..., :-1] < level).sum(-1))


def interval(probabilities: FloatArray, level: float) -> tuple[IntArray, IntArray]:
    """Indices of the central interval's ends. Both are included, so it holds at least `level`."""
    return quantile(probabilities, (1 - level) / 2), quantile(probabilities, (1 + level) / 2)


def moments(probabilities: FloatArray, scale: Scale) -> tuple[FloatArray, FloatArray]:
    """Mean and standard deviation, in points of the scale."""
    mean = np.asarray(probabilities @ scale.scores)
    return mean, np.sqrt((probabilities * (scale.scores - mean[..., None]) ** 2).sum(-1))


def crps(probabilities: FloatArray, observed: IntArray) -> FloatArray:
    """Ranked probability score in points, lower being better: (N, K) and N indices -> (N,)."""
    reached = np.arange(probabilities.shape[-1]) >= observed[:, None]
    return np.asarray(((probabilities.cumsum(-1) - reached) ** 2).sum(-1))


def central_share(probabilities: FloatArray, observed: IntArray, level: float) -> FloatArray:
    """The chance that each randomised PIT value lies in the central `level`: (N, K) and N indices -> (N,).

    Its mean is `level` for a calibrated model. The coverage of whole-number intervals is higher by design.
    """
    mass = probabilities[np.arange(len(observed)), observed].clip(1e-12)
    below = probabilities.cumsum(-1)[np.arange(len(observed)), observed] - mass
    low, high = (np.clip((end - below) / mass, 0, 1) for end in ((1 - level) / 2, (1 + level) / 2))
    return np.asarray(high - low)


def summarise(probabilities: FloatArray, scale: Scale) -> list[dict[str, Any]]:
    """The median, moments and intervals of each distribution: (N, K)."""
    medians, (means, sds) = scale.low + quantile(probabilities, 0.5), moments(probabilities, scale)
    ends = scale.low + np.array([interval(probabilities, level) for level in LEVELS]).transpose(2, 0, 1)
    return [
        {"score": score, "mean": mean, "sd": sd, "intervals": dict(zip(map(str, LEVELS), pairs, strict=True))}
        for score, mean, sd, pairs in zip(medians.tolist(), means.tolist(), sds.tolist(), ends.tolist(), strict=True)
    ]


def describe(probabilities: FloatArray, scale: Scale) -> dict[str, Any]:
    """The numbers of a `severity` answer, from one distribution: (K,)."""
    bands = np.add.reduceat(probabilities, [start - scale.low for start in scale.bands.values()])
    return {
        **summarise(probabilities[None], scale)[0],
        "bands": dict(zip(scale.bands, bands.tolist(), strict=True)),
        "p_at_cutoff": float(probabilities[scale.cutoff - scale.low :].sum()),
        "probabilities": probabilities.tolist(),
    }
