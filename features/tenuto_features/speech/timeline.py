"""Time in frames of 10 ms. When someone speaks is a mask: a flag for each frame."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.interview import Utterance
from tenuto_features.formats.audio import RATE, Samples

FRAME_RATE = 100
HOP = RATE // FRAME_RATE
BLOCK = 1_000  # frames worked on together, which keeps memory flat

Mask = NDArray[np.bool_]


def count_frames(samples: Samples) -> int:
    return -(-len(samples) // HOP)


def mask_of(turns: Iterable[Utterance], frames: int) -> Mask:
    mask = np.zeros(frames, bool)
    for turn in turns:
        start, end = (round(min(max(time or 0, 0) * FRAME_RATE, frames)) for time in (turn.start, turn.end))
        mask[start:end] = True
    return mask


def runs(mask: Mask) -> IntArray:
    """The first frame of each run of flags, and the frame after its last: (F,) -> (R, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def widened(mask: Mask, seconds: float) -> Mask:
    """By this much on each side."""
    reach, counts, at = round(seconds * FRAME_RATE), np.append(0, mask.cumsum()), np.arange(len(mask))
    return np.asarray(counts[np.minimum(at + reach + 1, len(mask))] > counts[np.maximum(at - reach, 0)])


def bridged(mask: Mask, seconds: float) -> Mask:
    """With gaps between its runs filled, up to this long."""
    filled = mask.copy()
    for start, end in runs(mask).ravel()[1:-1].reshape(-1, 2):
        filled[start:end] = end - start <= seconds * FRAME_RATE
    return filled


def blocks(mask: Mask) -> Iterator[IntArray]:
    """The flagged frames of each block that has any."""
    for first in range(0, len(mask), BLOCK):
        if len(frames := first + np.flatnonzero(mask[first : first + BLOCK])):
            yield frames


def windows(samples: Samples, frames: IntArray, size: int) -> FloatArray:
    """The samples centred on each of a block's frames, less their mean: (B,) -> (B, size)."""
    start, end = frames[0] * HOP - size // 2, frames[-1] * HOP + size // 2
    near = samples[max(start, 0) : end].astype(np.float32)
    near = np.pad(near, (max(-start, 0), max(end - max(start, len(samples)), 0)))
    cut: FloatArray = sliding_window_view(near, size)[(frames - frames[0]) * HOP]
    cut -= cut.mean(axis=1, keepdims=True)
    return cut


def power_spectra(cut: FloatArray, size: int, top: float) -> FloatArray:
    """Of Hann windows, padded to `size`, up to `top` Hz: (B, W) -> (B, bins)."""
    from scipy.fft import rfft

    spectra = rfft(cut * np.hanning(cut.shape[1]).astype(np.float32), size)[:, : int(top * size / RATE) + 1]
    return np.asarray(np.square(spectra.real) + np.square(spectra.imag))


def decibels(power: FloatArray) -> FloatArray:
    return np.asarray(10 * np.log10(power + 1e-20))
