"""The shape of each frame's spectrum, and its mel cepstrum. None of them depends on the recording's gain."""

import numpy as np
from scipy.fft import dct

from tenuto_core.arrays import FloatArray
from tenuto_features.formats.audio import RATE
from tenuto_features.speech.timeline import decibels, power_spectra

WINDOW, PADDED = 400, 512  # samples
BOTTOM = 60  # Hz
BANDS, CEPSTRA = 24, 12
DEPTH = 1e-5  # of a frame's strongest band; what is weaker is the room's or the codec's
CHANNELS = (
    "centroid",
    "spread",
    "slope",
    "flatness",
    "alpha_ratio",
    "hammarberg",
    *(f"mfcc_{i + 1}" for i in range(CEPSTRA)),
)


def spectral_shape(cut: FloatArray, top: float) -> tuple[FloatArray, FloatArray]:
    """Each frame's level in dB and its shape, up to `top` Hz: (B, WINDOW) -> (B,) and (B, 18)."""
    power = power_spectra(cut, PADDED, top)
    hertz = np.arange(power.shape[1], dtype=np.float32) * RATE / PADDED
    power, hertz = power[:, hertz >= BOTTOM], hertz[hertz >= BOTTOM]
    total = power.sum(axis=1) + 1e-20
    power /= total[:, None]
    centroid = power @ hertz
    spread = np.sqrt(np.maximum(power @ hertz**2 - centroid**2, 0))

    edges = 700 * np.expm1(np.linspace(np.log1p(BOTTOM / 700), np.log1p(top / 700), BANDS + 2))
    filters = np.array([np.interp(hertz, edges[i : i + 3], (0, 1, 0)) for i in range(BANDS)], np.float32)
    bands = power @ (filters / filters.sum(axis=1, keepdims=True)).T
    bands += DEPTH * bands.max(axis=1, keepdims=True)
    levels = decibels(bands)
    slope = np.polyfit(np.log2(edges[1:-1]), levels.T, 1)[0]  # dB an octave
    flatness = levels.mean(axis=1) - decibels(bands.mean(axis=1))
    alpha = decibels(power[:, hertz < 1_000].sum(axis=1)) - decibels(power[:, hertz >= 1_000].sum(axis=1) + DEPTH)
    hammarberg = levels[:, edges[1:-1] < 2_000].max(axis=1) - levels[:, edges[1:-1] >= 2_000].max(axis=1)
    cepstra = dct(levels, norm="ortho")[:, 1 : CEPSTRA + 1]
    return decibels(total), np.column_stack([centroid, spread, slope, flatness, alpha, hammarberg, cepstra])
