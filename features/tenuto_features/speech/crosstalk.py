"""Telling a microphone's own speaker from the others that it picks up.

Speech is sparse in time and frequency. Even while two talk at once, each is the louder at most of their own peaks,
whereas what bleeds into a microphone is the weaker at nearly all of its peaks.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from tenuto_core.arrays import FloatArray
from tenuto_features.formats.audio import Samples
from tenuto_features.speech.timeline import (
    FRAME_RATE,
    Mask,
    blocks,
    bridged,
    count_frames,
    power_spectra,
    widened,
    windows,
)

WINDOW = 512  # samples
BINS = slice(5, None)  # from 150 Hz, above rumble and hum
TOP = 4_000  # Hz
LOUDER = 3  # times the others' power
OWN = 0.5  # the share of a track's peaks at which it must be louder
SMOOTHING = 25  # frames
ABOVE_FLOOR = 4  # times the power in a track's pauses
LOUD = 0.03  # of the power of its loudest speech
MARGIN, PAUSE = 0.2, 1.0  # seconds


def separate(tracks: Sequence[Samples]) -> tuple[list[Mask], float]:
    """When each track's own speaker speaks, and the share of the loud frames that are clearly no one track's."""
    power, peaks, own_peaks = measures = np.zeros((3, len(tracks), max(map(count_frames, tracks))))
    for frames in blocks(np.ones(power.shape[1], bool)):
        spectra = np.array([power_spectra(windows(track, frames, WINDOW), WINDOW, TOP)[:, BINS] for track in tracks])
        weights, louder = np.square(spectra, dtype=float), spectra > LOUDER * (spectra.sum(axis=0) - spectra)
        measures[:, :, frames] = spectra.sum(axis=2), weights.sum(axis=2), (weights * louder).sum(axis=2)
    level = np.sqrt(power)
    share = _smoothed(level * own_peaks / (peaks + 1e-60)) / (_smoothed(level) + 1e-9)
    power = _smoothed(power)
    floor, top = np.percentile(power, (5, 99.5), axis=1, keepdims=True)
    sounding = power > np.maximum(ABOVE_FLOOR * floor, 1e-6 * top.max())
    own, loud = sounding & (share > OWN), (sounding & (power > LOUD * top)).any(axis=0)
    claimed = own.any(axis=0)
    masks = [widened(bridged(mine, PAUSE), MARGIN) & (mine | ~(claimed | loud)) for mine in own]
    return masks, float((loud & ~claimed).sum() / max(loud.sum(), FRAME_RATE))


def _smoothed(values: FloatArray) -> FloatArray:
    return np.asarray(uniform_filter1d(values, SMOOTHING))
