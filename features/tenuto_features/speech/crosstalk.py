"""Telling a microphone's own speaker from the others that it picks up.

Speech is sparse in time and frequency. Even while two talk at once, each is the louder at most of their own peaks,
whereas what bleeds into a microphone is the weaker at nearly all of its peaks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_opening, maximum_filter1d, uniform_filter1d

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
ABOVE_FLOOR = 2  # times the power in a track's pauses
ECHO, FAINTEST = 55, 0.003  # for this many frames, what is this much weaker than the others may be their echo
ABOVE_BLEED = 30  # times the least that the others bleed in, for speech under theirs
LOUD = 0.03  # of the power of a track's loudest speech
VOICE = 0.05  # the share of a track's energy that is its own, if anyone speaks on it
SHORTEST, DIP, MARGIN, PAUSE = 15, 0.4, 0.2, 1.0  # frames, then seconds


@dataclass(frozen=True)
class Separation:
    masks: list[Mask]  # when each track's own speaker speaks
    has_voice: list[bool]
    unclaimed: float  # the share of the loud frames that are clearly no one track's


def separate(tracks: Sequence[Samples]) -> Separation:
    power, share = _power_and_share(tracks)
    floor, top = np.percentile(power, (5, 99.5), axis=1, keepdims=True)
    sounding = power > np.maximum(ABOVE_FLOOR * floor, 1e-6 * top.max())
    loud = sounding & (power > LOUD * top)
    others = power.sum(axis=0) - power
    echoing = maximum_filter1d(others, ECHO, origin=(ECHO - SMOOTHING) // 2)
    audible = sounding & (power > FAINTEST * echoing)
    own = binary_opening(audible & (share > OWN), np.ones((1, SHORTEST), bool))
    has_voice = (power * own).sum(axis=1) > VOICE * (power * sounding).sum(axis=1)
    claimed, anyone_loud, masks = own.any(axis=0), loud.any(axis=0), []
    for i, mine in enumerate(own):
        theirs, level = np.delete(own & loud, i, axis=0).any(axis=0) & ~mine, power[i] - floor[i]
        bleed = np.percentile(level[theirs] / others[i, theirs], 10) if theirs.any() else 1
        under_another = binary_opening(audible[i] & (level > ABOVE_BLEED * bleed * echoing[i]), np.ones(SHORTEST, bool))
        speaks = bridged(mine | under_another, DIP) & has_voice[i]
        masks.append(widened(bridged(speaks, PAUSE), MARGIN) & (speaks | ~(claimed | anyone_loud)))
    return Separation(masks, has_voice.tolist(), (anyone_loud & ~claimed).sum() / max(anyone_loud.sum(), FRAME_RATE))


def _power_and_share(tracks: Sequence[Samples]) -> tuple[FloatArray, FloatArray]:
    """Each track's power, and the share of its spectral peaks at which it is the louder: both (tracks, F), smoothed."""
    power, share = np.zeros((2, len(tracks), max(map(count_frames, tracks))))
    for frames in blocks(np.ones(power.shape[1], bool)):
        spectra = np.array([power_spectra(windows(track, frames, WINDOW), WINDOW, TOP)[:, BINS] for track in tracks])
        peaks, louder = np.square(spectra, dtype=float), spectra > LOUDER * (spectra.sum(axis=0) - spectra)
        power[:, frames] = spectra.sum(axis=2)
        share[:, frames] = (peaks * louder).sum(axis=2) / (peaks.sum(axis=2) + 1e-60)
    power, level, own = uniform_filter1d([power, np.sqrt(power), np.sqrt(power) * share], SMOOTHING)
    return power, own / (level + 1e-9)
