"""Tenuto's voice extractor: 100 frames a second, then a row for each stretch of speech."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tenuto_core.interview import MAX_UTTERANCES, Acoustics, Utterance
from tenuto_features.formats.audio import Samples
from tenuto_features.speech import quality, spectrum
from tenuto_features.speech.pitch import track_pitch
from tenuto_features.speech.timeline import FRAME_RATE, Mask, blocks, bridged, mask_of, runs, widened, windows
from tenuto_features.voice import EXTRACTOR, Frames, summarise

CHANNELS = ("pitch", "voicing", "energy", *spectrum.CHANNELS, *quality.CHANNELS)
SHAPE = slice(3, 3 + len(spectrum.CHANNELS))
TOP = 3_600  # Hz: what every sample rate and codec keeps, down to a telephone's
QUIET = -25  # dB from the median voiced frame: a pause, whether the room is heard in it or a noise gate shut
PAUSE, SHORTEST, LONGEST = 0.3, 0.25, 5.0  # seconds


def extract(samples: Samples, mask: Mask) -> Frames:
    """Of the flagged frames; the others are NaN. So are pitch and quality where unvoiced, and the shape in a pause."""
    values = np.full((len(mask), len(CHANNELS)), np.nan, np.float32)
    pitch, voicing, energy = values.T[:3]
    pitch[:] = track_pitch(samples, mask)
    voiced = np.isfinite(pitch)
    voicing[mask] = voiced[mask]
    for frames in blocks(mask):
        energy[frames], values[frames, SHAPE] = spectrum.spectral_shape(windows(samples, frames, spectrum.WINDOW), TOP)
    for frames in blocks(voiced):
        cut = windows(samples, frames, quality.WINDOW)
        values[frames, SHAPE.stop :] = quality.voice_quality(cut, pitch[frames], TOP)
    energy -= np.median(energy[voiced]) if voiced.any() else np.inf
    values[energy < QUIET, SHAPE] = np.nan
    np.maximum(energy, QUIET, out=energy)
    return Frames(CHANNELS, np.arange(len(mask)) / FRAME_RATE, values)


def stretches(frames: Frames, words: Sequence[Utterance] | None = None) -> list[Utterance]:
    """Voiced speech between pauses, in pieces of up to 5 s. Given `words`, sound that is far from any is left out.

    The sound alone sets their bounds, so that a model serves recordings however its corpus was transcribed.
    """
    voiced = frames.values[:, CHANNELS.index("voicing")] == 1
    spoken = voiced if words is None else widened(mask_of(words, len(voiced)), PAUSE)
    found = []
    for first, last in runs(bridged(voiced, PAUSE)):
        cuts = np.linspace(first, last, int(np.ceil((last - first) / FRAME_RATE / LONGEST)) + 1).round().astype(int)
        for start, end in pairwise(cuts.tolist()):
            if voiced[start:end].sum() >= SHORTEST * FRAME_RATE and spoken[start:end].any():
                found.append(Utterance("", start=start / FRAME_RATE, end=end / FRAME_RATE))
    return found[:MAX_UTTERANCES]


def measure(frames: Frames, pieces: Sequence[Utterance]) -> Acoustics:
    """Each channel's mean and deviation in each stretch, and its duration."""
    rows = summarise(frames, pieces)
    return Acoustics(rows.channels[:-1], rows.rows[:, :-1], EXTRACTOR)
