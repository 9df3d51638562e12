"""From frames to one row for each utterance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed
from tenuto_core.interview import Acoustics, Utterance
from tenuto_features.text.language import count_words

SHORT_TURN = 0.5  # seconds
EXTRACTOR = "tenuto-voice 1"  # Tenuto's own. Raise the version whenever its values change


@dataclass(frozen=True, eq=False)
class Frames:
    """Measures at rising times in seconds: (F,) and (F, C). NaN marks an invalid value."""

    channels: tuple[str, ...]
    times: FloatArray
    values: FloatArray


def summarise(frames: Frames, turns: Sequence[Utterance]) -> Acoustics:
    """Each channel's mean and deviation in each turn, then the turn's duration and words: (T, 2C + 2).

    A turn with no valid frame of a channel gets NaN there, never zero.
    """
    from tenuto_features.moments import moments

    if any(turn.start is None or turn.end is None for turn in turns):
        raise InputError("frames are aligned by time, so each utterance needs a `start` and an `end`")
    spans = np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2)
    durations, words = spans[:, 1] - spans[:, 0], [count_words(turn.text) for turn in turns]
    durations[durations < 0] = np.nan
    rows = np.column_stack([moments(frames.values, np.searchsorted(frames.times, spans)), durations, words])
    names = (f"{channel}_{statistic}" for statistic in ("mean", "std") for channel in frames.channels)
    return Acoustics((*names, "duration", "words"), rows)


def count_unframed(frames: Frames, turns: Sequence[Utterance]) -> int:
    """The turns that fall outside the recording or in a gap of it. A short one may just fall between two frames."""
    starts, ends = np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2).T
    empty = np.searchsorted(frames.times, starts) == np.searchsorted(frames.times, ends)
    return int(((empty & (ends - starts >= SHORT_TURN)) | (starts > frames.times[-1])).sum())


def channel_order(given: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted channel is among those given, matched by name in any case."""
    if difference := channel_difference(given, wanted):
        raise InputError(f"acoustics.channels: these differ from the corpus's channels ({difference})")
    have = _positions(given)
    return [have[key] for key in _positions(wanted)]


def channel_difference(given: Sequence[str], wanted: Sequence[str]) -> str:
    """In words, or blank if they are the same channels in some order."""
    have, want = _positions(given), _positions(wanted)
    differences = {
        "missing": [wanted[i] for key, i in want.items() if key not in have],
        "unexpected": [
            name for i, name in enumerate(given) if have[key := name.strip().casefold()] != i or key not in want
        ],
    }
    return "; ".join(f"{kind}: {listed(names)}" for kind, names in differences.items() if names)


def _positions(channels: Sequence[str]) -> dict[str, int]:
    return {name.strip().casefold(): i for i, name in enumerate(channels)}
