"""Voice quality: how regular the vocal folds' cycles are, and how breathy."""

import numba
import numpy as np
from scipy.fft import irfft

from tenuto_core.arrays import FloatArray
from tenuto_features.formats.audio import RATE
from tenuto_features.speech.timeline import decibels, power_spectra

CHANNELS = ("jitter", "shimmer", "hnr", "cpp", "h1_h2")
WINDOW = 1_024  # samples: three of the longest periods, and room to search
SEARCH = 0.08  # of a period
MAX_HNR = 30  # dB; beyond it, a codec's noise would be what is measured


def voice_quality(cut: FloatArray, pitch: FloatArray, top: float) -> FloatArray:
    """Of voiced frames, up to `top` Hz: (B, WINDOW) and (B,) -> (B, 5)."""
    spectra, rows = decibels(power_spectra(cut, WINDOW, top)), np.arange(len(cut))[:, None]

    def peak(values: FloatArray, at: FloatArray) -> FloatArray:
        return np.asarray(values[rows, np.rint(at).astype(int)[:, None] + (-1, 0, 1)].max(axis=1))

    cepstra = decibels(np.square(irfft(spectra)[:, : spectra.shape[1]]))
    quefrencies, shortest = 2 * top / pitch, int(2 * top / 1_000)
    slope, intercept = np.polyfit(np.arange(shortest, cepstra.shape[1]), cepstra[:, shortest:].T, 1)
    prominence = peak(cepstra, quefrencies) - (slope * quefrencies + intercept)
    first, second = (peak(spectra, harmonic * pitch * WINDOW / RATE) for harmonic in (1, 2))
    return np.column_stack([_cycles(cut, RATE / pitch), prominence, first - second])


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _cycles(cut: FloatArray, periods: FloatArray) -> FloatArray:
    """Match each frame's middle cycle to the one before and the one after: (B, W) and (B,) -> (B, 3).

    Jitter is the change in period as a share of it, shimmer the change in level in dB, and the harmonics-to-noise
    ratio in dB follows from the match's correlation.
    """
    out = np.empty((len(cut), 3), np.float32)
    for frame in range(len(cut)):
        length = round(periods[frame])
        start = (cut.shape[1] - length) // 2
        before, likeness_before, level_before = _match(cut[frame], start, length, -1)
        after, likeness_after, level_after = _match(cut[frame], start, length, 1)
        likeness = min(max((likeness_before + likeness_after) / 2, 0.1), 1.0)
        out[frame, 0] = abs(after - before) / periods[frame]
        out[frame, 1] = (abs(level_before) + abs(level_after)) / 2
        out[frame, 2] = min(10 * np.log10(likeness / (1 - likeness)), MAX_HNR)
    return out


@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})
def _match(window: FloatArray, start: int, length: int, direction: int) -> tuple[float, float, float]:
    """The lag, correlation and relative level in dB of the next cycle in this direction."""
    reach, cycle = int(SEARCH * length) + 2, window[start : start + length]
    own, likeness, energies = np.square(cycle).sum() + 1e-20, np.empty(2 * reach + 1), np.empty(2 * reach + 1)
    for step in range(2 * reach + 1):
        other, product, energy = window[start + direction * (length - reach + step) :], 0.0, 1e-20
        for i in range(length):
            product, energy = product + cycle[i] * other[i], energy + other[i] * other[i]
        likeness[step], energies[step] = product / np.sqrt(own * energy), energy
    best = 1 + likeness[1:-1].argmax()
    left, middle, right = likeness[best - 1], likeness[best], likeness[best + 1]
    shift = (right - left) / (2 * (2 * middle - left - right)) if left < middle > right else 0.0
    return length - reach + best + shift, middle + (right - left) * shift / 4, 10 * np.log10(energies[best] / own)
