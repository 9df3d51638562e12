"""Shannon entropy of each channel's trajectory."""

import numpy as np

from tenuto_core.arrays import FloatArray

ROUNDING = 1e-12  # a range this small, relative to the values, is floating-point noise


def shannon_entropy(trajectories: FloatArray, bins: int = 10) -> FloatArray:
    """Entropy in nats over equal bins of each channel's range: (T, C) -> (C,).

    Values that are not finite are skipped. A constant channel has entropy 0, and one with no values has NaN.
    Pass real utterances only. Padding would make this a measure of interview length.
    """
    finite = np.isfinite(trajectories)
    values = np.where(finite, trajectories, np.nan)
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    width = (high - low) / bins
    at_least = [finite.sum(0), *((values >= low + edge * width).sum(0) for edge in range(1, bins))]
    shares = -np.diff(at_least, axis=0, append=0) / np.maximum(at_least[0], 1)
    entropy = (shares * np.log(1 / np.where(shares > 0, shares, 1))).sum(0)
    entropy[high - low <= ROUNDING * np.abs(high)] = 0
    return np.where(finite.any(0), entropy, np.nan)
