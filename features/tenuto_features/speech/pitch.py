"""Pitch by autocorrelation, after Boersma (1993): a few candidates a frame, then the best path through them."""

import numba
import numpy as np
from scipy.fft import irfft

from tenuto_core.arrays import FloatArray
from tenuto_features.formats.audio import RATE, Samples
from tenuto_features.speech.timeline import Mask, blocks, decibels, power_spectra, windows

LOWEST, HIGHEST = 55, 650  # Hz
WINDOW, PADDED = 800, 1_280  # samples: about three of the longest periods, and room for the longest lag
# Hz, and the weight there. Rumble would pass for a low voice, and high formants give peaks too sharp to place.
BAND, WEIGHTS = (45, 100, 200, 1_000, 3_000), (0.05, 0.25, 1, 1, 0)
CANDIDATES = 6
VOICED = 0.45  # the autocorrelation at which a frame is as likely voiced as not
OCTAVE_COST = 0.02  # a multiple of the period fits as well as the period, so the shorter is favoured
JUMP_COST = 0.5  # for each octave between two frames
SWITCH_COST = 0.2  # between voiced and unvoiced
FAR, SURE = 1.0, 0.8  # octaves from the speaker's median, and the strength needed there: a hiss has a pitch too
RANGE = 35  # dB below the loudest speech, where voicing is no longer believed
ABOVE_FLOOR, CLEAR_FLOOR = 4, 15  # dB


def track_pitch(samples: Samples, mask: Mask) -> FloatArray:
    """In Hz for each frame, with NaN where it is unvoiced or not flagged: (F,)."""
    periods, strengths = np.ones((2, len(mask), CANDIDATES), np.float32)
    strengths[:], level = -np.inf, np.full(len(mask), -np.inf, np.float32)
    hertz = np.arange(BAND[-1] * PADDED // RATE + 1) * RATE / PADDED
    weights = np.interp(hertz, BAND, WEIGHTS, left=0).astype(np.float32)
    taper = irfft(power_spectra(np.ones((1, WINDOW), np.float32), PADDED, RATE / 2), PADDED)[0]
    for frames in blocks(mask):
        correlations = irfft(power_spectra(windows(samples, frames, WINDOW), PADDED, BAND[-1]) * weights, PADDED)
        level[frames] = decibels(correlations[:, 0])
        periods[frames], strengths[frames] = _candidates(correlations, taper)
    strengths[level < _quietest(level, strengths.max(axis=1) > VOICED, mask)] = -np.inf
    pitch = RATE / _best_path(periods, strengths)
    if (voiced := np.isfinite(pitch)).any():
        pitch[(np.abs(np.log2(pitch / np.median(pitch[voiced]))) > FAR) & (strengths.max(axis=1) < SURE)] = np.nan
    return pitch


def _quietest(level: FloatArray, periodic: Mask, mask: Mask) -> float:
    """The level that a voice must reach. The mains hum in the pauses, and has a pitch too."""
    if not periodic.any():
        return np.inf
    loud, floor = np.percentile(level[periodic], 99), np.percentile(level[mask], 5)
    return float(max(loud - RANGE, min(floor + ABOVE_FLOOR, loud - CLEAR_FLOOR)))


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _candidates(correlations: FloatArray, taper: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The periods, in samples, and the strengths of each frame's highest peaks: both (B, CANDIDATES)."""
    periods = np.ones((len(correlations), CANDIDATES), np.float32)
    strengths = np.full((len(correlations), CANDIDATES), -np.inf, np.float32)
    longest = RATE // LOWEST
    for frame in range(len(correlations)):
        r = correlations[frame, : longest + 2] / correlations[frame, 0] * (taper[0] / taper[: longest + 2])
        for lag in range(RATE // HIGHEST, longest + 1):
            if r[lag] > VOICED / 2 and r[lag - 1] < r[lag] >= r[lag + 1]:
                shift = (r[lag + 1] - r[lag - 1]) / (2 * (2 * r[lag] - r[lag - 1] - r[lag + 1]))
                height = r[lag] + (r[lag + 1] - r[lag - 1]) * shift / 4
                strength = min(height, 1 / height) - OCTAVE_COST * np.log2((lag + shift) * HIGHEST / RATE)
                weakest = strengths[frame].argmin()
                if strength > strengths[frame, weakest]:
                    periods[frame, weakest], strengths[frame, weakest] = lag + shift, strength
    return periods, strengths


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _best_path(periods: FloatArray, strengths: FloatArray) -> FloatArray:
    """Viterbi's algorithm, with one more state for unvoiced, whose period is NaN: (F, K) twice -> (F,)."""
    frames, unvoiced = periods.shape
    came_from, octaves = np.zeros((frames, unvoiced + 1), np.int8), np.log2(periods)
    totals, next_totals = np.zeros(unvoiced + 1), np.zeros(unvoiced + 1)
    for frame in range(frames):
        for state in range(unvoiced + 1):
            best = -np.inf
            for earlier in range(unvoiced + 1):
                if unvoiced in (state, earlier):
                    cost = SWITCH_COST * (state != earlier)
                else:
                    cost = JUMP_COST * abs(octaves[frame, state] - octaves[max(frame - 1, 0), earlier])
                if totals[earlier] - cost > best:
                    best, came_from[frame, state] = totals[earlier] - cost, earlier
            next_totals[state] = best + (VOICED if state == unvoiced else strengths[frame, state])
        totals, next_totals = next_totals, totals
    path, state = np.full(frames, np.nan, np.float32), int(totals.argmax())
    for frame in range(frames - 1, -1, -1):
        if state != unvoiced:
            path[frame] = periods[frame, state]
        state = came_from[frame, state]
    return path
