"""From frames of a voice to one row for each utterance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed
from tenuto_core.interview import Acoustics, Utterance
from tenuto_features.text.language import count_words


@dataclass(frozen=True, eq=False)
class Frames:
    """Voice measures at rising times in seconds: (F,) and (F, C). NaN marks an invalid value."""

    channels: tuple[str, ...]
    times: FloatArray
    values: FloatArray


def summarise(frames: Frames, turns: Sequence[Utterance]) -> Acoustics:
    """Each channel's mean and deviation in each turn, then the turn's duration and words: (T, 2C + 2).

    A turn with no valid frame of a channel gets NaN there, never zero.
    """
    count = len(frames.channels)
    rows = np.empty((len(turns), 2 * count + 2))
    for row, turn in zip(rows, turns, strict=True):
        if turn.start is None or turn.end is None:
            raise InputError("frames are aligned by time, so each utterance needs a `start` and an `end`")
        first, stop = np.searchsorted(frames.times, [turn.start, turn.end])
        values = frames.values[first:stop].astype(np.float64)
        valid = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            mean = values.sum(0, where=valid) / valid.sum(0)
            deviation = np.sqrt(((values - mean) ** 2).sum(0, where=valid) / valid.sum(0))
        row[:] = *mean, *deviation, turn.end - turn.start, count_words(turn.text)
    if len(rows) and np.isnan(rows[:, :-2]).all():
        raise InputError("no valid frame falls within any of the participant's utterances: are all times in seconds?")
    names = (f"{channel}_{statistic}" for statistic in ("mean", "std") for channel in frames.channels)
    return Acoustics((*names, "duration", "words"), rows)


def channel_order(given: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted channel is among those given, matched by name in any case."""
    have, want = ({name.strip().casefold(): i for i, name in enumerate(names)} for names in (given, wanted))
    differences = {
        "missing": [wanted[i] for key, i in want.items() if key not in have],
        "unexpected": [
            name for i, name in enumerate(given) if have[key := name.strip().casefold()] != i or key not in want
        ],
    }
    if found := "; ".join(f"{kind}: {listed(names)}" for kind, names in differences.items() if names):
        raise InputError(f"acoustics.channels: these differ from the corpus's channels ({found})")
    return [have[key] for key in want]
