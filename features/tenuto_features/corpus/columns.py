"""Tables as utterances, acoustics and frames."""

import math
from collections.abc import Collection

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Utterance
from tenuto_features.corpus.tables import Table
from tenuto_features.voice import Frames

TEXT = ("text", "value")
SPEAKER = ("speaker", "speaker_name", "speaker_id", "speaker_label", "spk", "who", "role")
START = ("start", "start_time")
END = ("end", "end_time", "stop_time")
TIME = ("time", "timestamp", "frametime")
NOT_CHANNELS = ("id", "frame", "name", *SPEAKER, *START, *END, *TEXT)


def utterances_of(table: Table) -> list[Utterance]:
    """With speakers as the file names them."""
    starts, ends = (table.numbers(table.find(*names)) for names in (START, END))
    times = ([time if math.isfinite(time) else None for time in column.tolist()] for column in (starts, ends))
    return list(map(Utterance, table.texts(table.find(*TEXT)), table.texts(table.find(*SPEAKER)), *times))


def acoustics_of(table: Table) -> Acoustics:
    """From a row an utterance."""
    if column := table.find(*TIME):
        raise InputError(f"{table.name} has frames, by its `{column}` column: these need a transcript, in a corpus")
    return Acoustics(*_channels(table, NOT_CHANNELS))


def frames_of(table: Table) -> Frames:
    """From a row a frame, with its time in seconds."""
    times = table.numbers(table.find(*TIME))
    if (late := np.flatnonzero(~(np.diff(times, prepend=-np.inf) > 0))).size:
        raise table.error(int(late[0]), "each frame's time must be later than the one before")
    channels, values = _channels(table, NOT_CHANNELS + TIME)
    return Frames(channels, times, values)


def _channels(table: Table, others: Collection[str]) -> tuple[tuple[str, ...], FloatArray]:
    if column := table.find("score", "label"):
        raise InputError(f"{table.name}: `{column}` would be read as a voice channel: keep it in labels.csv alone")
    names = {key: name for key, name in zip(table.keys, table.header, strict=True) if key not in others}
    if not names:
        raise InputError(f"{table.name} has no voice channels")
    return tuple(names.values()), np.column_stack([table.numbers(key) for key in names])
