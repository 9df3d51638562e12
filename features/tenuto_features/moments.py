"""The compiled inner loop of aligning frames. It is apart so that only those who have frames import numba."""

import numba
import numpy as np

from tenuto_core.arrays import FloatArray, IntArray


@numba.njit(nogil=True, cache=True, error_model="numpy")
def moments(values: FloatArray, spans: IntArray) -> FloatArray:
    """Means then deviations of the valid values in each span of rows: (F, C) and (T, 2) -> (T, 2C). NaN if none."""
    channels = values.shape[1]
    out = np.empty((len(spans), 2 * channels))
    for turn in range(len(spans)):
        frames = values[spans[turn, 0] : spans[turn, 1]]
        count, total, squares = np.zeros(channels), np.zeros(channels), np.zeros(channels)
        for frame in frames:
            for c in range(channels):
                count[c] += 0.0 if np.isnan(frame[c]) else 1.0
                total[c] += 0.0 if np.isnan(frame[c]) else frame[c]
        mean = total / count
        for frame in frames:
            for c in range(channels):
                squares[c] += 0.0 if np.isnan(frame[c]) else (frame[c] - mean[c]) ** 2
        for c in range(channels):
            out[turn, c], out[turn, channels + c] = mean[c], np.sqrt(squares[c] / count[c])
    return out
