"""Synthetic voices, and sound files as recorders save them."""

import av
import numpy as np
from scipy.signal import fftconvolve, lfilter, resample_poly

from tenuto_core.settings import read_settings
from tenuto_core.versioning import template
from tenuto_features.speech.timeline import runs
from tenuto_features.speech.transcriber import Transcriber

RATE = 16_000
BLOCK = 1_024
VOWELS = {"a": (730, 1090, 2440), "i": (270, 2290, 3010), "u": (300, 870, 2240), "e": (530, 1840, 2480)}
CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".ogg": "libopus", ".webm": "libopus"}
SURE = {"avg_logprob": -0.1, "fit": None, "marks": []}


def vowel(pitch, formants=VOWELS["a"]):
    """From its pitch at each sample, with a deviation of 1."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    sound = sum(np.sin(k * phase) / k for k in range(1, int(5_000 / pitch.max())))
    for hertz in formants:
        radius = np.exp(-np.pi * 80 / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    return sound / sound.std()


def phrase(rng, pitch, seconds=1.5):
    """Syllables of a quarter of a second, each with its own vowel, pitch and level."""
    syllables = []
    for _ in range(round(4 * seconds)):
        glide = pitch * np.linspace(*rng.uniform(0.93, 1.07, 2), RATE // 4)
        level = rng.uniform(0.03, 0.1) * np.hanning(RATE // 4) ** 0.5
        syllables.append(level * vowel(glide, VOWELS[rng.choice(list(VOWELS))]))
    return np.concatenate(syllables)


def conversation(parts, pause=0.6):
    """From (speaker, sound) pairs: each speaker's track, and the turns as (speaker, start, end)."""
    tracks, turns, at = {}, [], RATE // 2
    length = at + sum(len(sound) + int(pause * RATE) for _, sound in parts)
    for speaker, sound in parts:
        tracks.setdefault(speaker, np.zeros(length))[at : at + len(sound)] = sound
        turns.append((speaker, at / RATE, (at + len(sound)) / RATE))
        at += len(sound) + int(pause * RATE)
    return tracks, turns


def exchange(seed=0, answers=4, pitches=None):
    """An interviewer at 230 Hz, and a participant at 110 Hz or at each of `pitches` in turn."""
    rng = np.random.default_rng(seed)
    pitches = [110] * answers if pitches is None else pitches
    pairs = ((("interviewer", phrase(rng, 230, 1)), ("participant", phrase(rng, pitch))) for pitch in pitches)
    return conversation([part for pair in pairs for part in pair])


def across_the_room(sound, decibels, seed=0):
    """As another microphone picks it up: later, quieter, and half of it echo."""
    echo = np.random.default_rng(seed).normal(size=RATE // 3) * np.exp(-np.arange(RATE // 3) / (0.06 * RATE))
    echo /= np.linalg.norm(echo)
    echo[:70], echo[70] = 0, 1
    heard = fftconvolve(sound, echo)[: len(sound)]
    return heard * 10 ** (decibels / 20) * sound.std() / (heard.std() or 1)


def stereo(left, right, bleed=-15, noise=3e-4):
    hiss = np.random.default_rng(0).normal(0, noise, (2, len(left)))
    return np.array([left + across_the_room(right, bleed, 1), right + across_the_room(left, bleed, 2)]) + hiss


def save(path, sound, rate=RATE, codec=None, video=False, late=0, **options):
    """One channel, or several: (N,) or (C, N) at 16 kHz."""
    samples = np.ascontiguousarray(resample_poly(np.atleast_2d(sound), rate, RATE, axis=1), np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", container_options=options) as file:
        picture = file.add_stream("mpeg4", 1, width=32, height=32) if video else None
        stream = file.add_stream(
            codec or CODECS.get(path.suffix.lower(), "aac"), rate, layout=layout, bit_rate=64_000 * len(samples)
        )
        if picture:
            file.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
        for start in range(0, samples.shape[1], BLOCK):
            frame = av.AudioFrame.from_ndarray(samples[:, start : start + BLOCK].copy(), "fltp", layout)
            frame.sample_rate, frame.pts = rate, start + late * rate
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def rttm(name, turns):
    lines = (f"SPEAKER {name} 1 {start:.3f} {end - start:.3f} <NA> <NA> {who} <NA> <NA>\n" for who, start, end in turns)
    return "".join(lines)


class PitchNamer(Transcriber):
    """In WhisperX's place, for what lies around it: it writes "Low voice." or "High voice." for each phrase."""

    def __init__(self, **changes):
        super().__init__(read_settings(template("params.yaml")).transcriber)
        self.changes = changes

    def transcribe(self, samples):
        from tenuto_features.speech.pitch import track_pitch
        from tenuto_features.speech.timeline import bridged, count_frames

        pitch, chunks = track_pitch(samples, np.ones(count_frames(samples), bool)), []
        for start, end in runs(bridged(np.isfinite(pitch), 0.25)).tolist():
            text = " Low voice." if np.nanmedian(pitch[start:end]) < 170 else " High voice."
            chunks.append({"text": text, "start": start / 100, "end": end / 100, **SURE})
        return {"language": "en", "chunks": [chunk | self.changes for chunk in chunks]}
