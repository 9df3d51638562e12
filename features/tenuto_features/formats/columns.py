"""Tables as utterances and acoustics."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Utterance
from tenuto_features.formats.names import ROLE
from tenuto_features.formats.numbers import seconds
from tenuto_features.formats.tables import TEXT, Table
from tenuto_features.text.language import count_words

SPEAKER = ("speaker", "speaker_name", "speaker_id", "speaker_label", "spk", "who", "role")
START = ("start", "start_time", "starttime", "start_(s)")
END = ("end", "end_time", "endtime", "stop", "stop_time", "end_(s)")
TIME = ("time", "timestamp", "frametime", "frame_time", "time_(s)")
NOT_CHANNELS = ("", "id", "frame", "frameindex", "name", *SPEAKER, *START, *END, *TIME, *TEXT)
SLOWEST_WORD = 30  # seconds; whole-number times that make words longer than this are in milliseconds


def utterances_of(table: Table) -> list[Utterance]:
    """With speakers as the file names them."""
    texts, times = (
        table.texts(table.find(*TEXT)),
        np.stack([table.numbers(table.find(*n), seconds) for n in (START, END)]),
    )
    slowest = SLOWEST_WORD * sum(max(1, count_words(text)) for text in texts) if (times % 1 == 0).all() else math.inf
    if (times[1] - times[0]).sum() > slowest and not any(":" in cell for cell in table.texts(table.find(*END))):
        times /= 1000
    starts, ends = ([time if math.isfinite(time) else None for time in column] for column in times.tolist())
    return list(map(Utterance, texts, _speakers(table), starts, ends, strict=False))


def acoustics_of(table: Table) -> Acoustics:
    """From a row an utterance."""
    if not (positions := channel_positions(table.keys, table.name)):
        raise InputError(f"{table.name} has no channels")
    columns = [table.numbers(table.keys[i]) for i in positions]
    return Acoustics(tuple(table.header[i] for i in positions), np.column_stack(columns))


def channel_positions(keys: Iterable[str], name: str) -> list[int]:
    channels = {i: key for i, key in enumerate(keys) if key not in NOT_CHANNELS}
    if column := next((key for key in channels.values() if re.fullmatch(r"phq.*|score|label|class|target", key)), None):
        raise InputError(f"{name}: `{column}` would be read as a voice channel: keep it in labels.csv alone")
    return list(channels)


def _takes_turns(cells: list[str]) -> bool:
    """Whether a column has a role in it, or goes back and forth between two words."""
    values, changes = set(cells), sum(a != b for a, b in pairwise(cells))
    if len(values) > 1 and any(map(ROLE.fullmatch, values)):
        return True
    return len(values) == 2 and changes > max(2, len(cells) / 2) and all(value[:1].isalpha() for value in values)


def _speakers(table: Table) -> list[str]:
    speakers = table.texts(column := table.find(*SPEAKER, "name"))
    if column is None:
        for key in table.keys:
            if key not in (*TEXT, *START, *END, "id") and _takes_turns(table.texts(key)):
                raise InputError(f"{table.name}: `{key}` seems to say who speaks: call it `speaker`, or remove it")
    blank = [row for row, text in enumerate(table.texts(table.find(*TEXT))) if text and not speakers[row]]
    if any(speakers) and len(blank) > max(2, len(speakers) / 5):  # merged cells, perhaps, or one speaker unnamed
        raise table.error(blank[0], f"{len(blank)} rows have text and no `{column}`: name the speaker on each")
    return speakers
