"""How speech and gaze move together."""

from collections.abc import Sequence

import numpy as np

from tenuto_core.arrays import FloatArray

COUPLINGS = ("words.gaze_variability", "speech_change.gaze_entropy")
GAZE_AXES = ("gaze_0_x", "gaze_0_y")
GAZE_ENTROPY = "gaze_entropy"


def coupling(trajectories: FloatArray, channels: Sequence[str]) -> FloatArray:
    """The correlations of `COUPLINGS`: (T, C) -> (2,). NaN without the channels that one needs.

    Gaze variability is the root of both axes' variances. Speech change is the root mean square step, from the utterance
    before, of the channels that are not gaze, each in its own deviations.
    """
    names = [channel.lower() for channel in channels]
    if not any(gaze := [name.startswith("gaze") for name in names]):
        return np.full(2, np.nan)
    values = np.where(np.isfinite(trajectories), trajectories, np.nan)
    words, across, down, entropy = (
        values[:, names.index(name)] if name in names else np.full(len(values), np.nan)
        for name in ("words", *(f"{axis}_std" for axis in GAZE_AXES), GAZE_ENTROPY)
    )
    voice = np.ma.masked_invalid(values.compress(np.logical_not(gaze), axis=1))
    steps = (voice[1:] - voice[:-1]) / voice.std(0)  # a constant channel is masked too
    change = np.sqrt(np.ma.filled((steps**2).mean(1), np.nan))
    return np.array([_correlation(words, np.hypot(across, down)), _correlation(change, entropy[1:])])


def _correlation(a: FloatArray, b: FloatArray) -> float:
    """Over the utterances that have both, if three do. It is 0 if either is constant."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1]) if np.ptp(a[both]) and np.ptp(b[both]) else 0
