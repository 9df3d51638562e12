"""Files with a row a frame: COVAREP, FORMANT, openSMILE, OpenFace, CLNF gaze, and any table with a time column.

What each tool writes for a frame that it could not measure becomes NaN.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.formats.columns import TIME, channel_positions
from tenuto_features.formats.files import File
from tenuto_features.formats.grid import MAX_FRAMES, Grid
from tenuto_features.formats.numbers import NUMBER
from tenuto_features.formats.tables import (
    TEXT,
    NoHeaderError,
    Table,
    checked_header,
    find_header,
    header_keys,
    key_of,
    records,
)
from tenuto_features.voice import Frames

FRAME_RATE = 100  # of the two kinds that have no header and no times
COVAREP = (
    *("F0", "VUV", "NAQ", "QOQ", "H1H2", "PSP", "MDQ", "peakSlope", "Rd", "Rd_conf", "creak"),
    *(f"MCEP_{i}" for i in range(25)),
    *(f"HMPDM_{i}" for i in range(25)),
    *(f"HMPDD_{i}" for i in range(13)),
)
FORMANT = ("F1", "F2", "F3", "F4", "F5")
VOICED_ONLY = [COVAREP.index("F0"), *range(COVAREP.index("NAQ"), COVAREP.index("Rd") + 1)]
FACE = ("success", "confidence", "face_id")
LANDMARK = re.compile(r"(eye_lmk_)?[xyz]_\d+|p_\w+", re.IGNORECASE)  # where the face is in the picture, and its shape
CLNF_GAZE = re.compile(r"^([xyz])_(h?[01])$")


def is_frames(file: File) -> bool:
    """By its first lines or, where it has no header, perhaps by its name."""
    if keys := header_keys(file, TIME):
        return len(keys) > 1 and not keys.intersection(TEXT)
    return _untimed_channels(file) is not None


def read_frames(file: File, turns: Sequence[Utterance] | None = None) -> Frames:
    """Given `turns`, frames outside them may be left out."""
    try:
        above, separator = find_header(file.head, file.name, TIME)
    except NoHeaderError:
        if channels := _untimed_channels(file):
            return _untimed(file, channels, turns)
        raise
    _, header = next(records(file.head[above:], file.name, separator, above + 1))
    header = header[: max(i for i, cell in enumerate(header) if cell) + 1]
    if FACE[0] in map(key_of, header):
        header = _face_header(header)
    checked_header(header, file.name, above + 1)
    return _timed(file.name, header, Grid(file, header, separator, above + 1).timed)


def frames_of(table: Table) -> Frames:
    """From one interview's rows of a corpus's table."""

    def read(columns: Sequence[int]) -> tuple[FloatArray, IntArray]:
        return np.column_stack([table.numbers(table.keys[i]) for i in columns]), np.array(table.lines)

    return _timed(table.name, table.header, read)


def _untimed_channels(file: File) -> tuple[str, ...] | None:
    """Under any other name, rows of numbers below a header are utterances, and five columns could be anything."""
    if file.path.stem.endswith("formant"):
        return FORMANT
    first = next((line for line in file.head if line.count(_separator(line)) > 2 and re.search(r"\w", line)), "")
    return COVAREP if file.path.stem.endswith("covarep") or len(_numbers_in(first)) == len(COVAREP) else None


def _untimed(file: File, channels: tuple[str, ...], turns: Sequence[Utterance] | None) -> Frames:
    numbered = list(map(str, range(len(channels))))  # the header that pandas gives such a file
    above = next((i for i, row in enumerate(map(_numbers_in, file.head)) if len(row) > 2 and row != numbered), None)
    if above is None:
        raise InputError(f"{file.name} does not begin with rows of {len(channels)} numbers")
    keep = np.ones(MAX_FRAMES, bool) if turns is None else _within(turns)
    values = Grid(file, channels, _separator(file.head[above]), above).untimed(keep)
    values[~values.any(axis=1)] = np.nan  # scrubbed
    if channels == COVAREP:
        values[np.ix_(values[:, COVAREP.index("VUV")] == 0, VOICED_ONLY)] = np.nan
    places = np.arange(len(values)) if turns is None else np.flatnonzero(keep)[: len(values)]
    return _frames(channels, places / FRAME_RATE, values)


def _timed(name: str, header: list[str], read: Callable[[Sequence[int]], tuple[FloatArray, IntArray]]) -> Frames:
    """`read` gives the columns that it is asked for, and each row's line."""
    keys = list(map(key_of, header))
    face = FACE[0] in keys
    marks = [next(key for key in TIME if key in keys), *(key for key in FACE if face and key in keys)]
    channels = channel_positions(["" if key in marks else key for key in keys], name)
    values, lines = read([*map(keys.index, marks), *channels])
    if not channels:
        raise InputError(f"{name} has times and no channels")
    marked, values = dict(zip(marks, values.T, strict=False)), values[:, len(marks) :]

    times = marked[marks[0]]
    if (early := np.flatnonzero(~(np.diff(times, prepend=-np.inf) >= 0) | np.isinf(times))).size:
        raise InputError(f"{name}, line {lines[early[0]]}: each frame needs a time, no earlier than the last")
    if len(np.unique(marked.get("face_id", []))) > 1:
        raise InputError(f"{name} has several faces: keep the participant's `face_id` alone")
    if face:
        values[marked["success"] != 1] = np.nan
    values[(values == 0) & [keys[i].endswith("_sma3nz") for i in channels]] = np.nan  # openSMILE's 0 is "unvoiced"
    return _frames(tuple(header[i] for i in channels), times.copy(), values)


def _face_header(header: list[str]) -> list[str]:
    """Landmarks lose their names, and so are not read. CLNF's gaze vectors get OpenFace's names."""
    if all(CLNF_GAZE.match(key) for key in map(key_of, header) if key not in ("", "frame", *TIME, *FACE)):
        return [CLNF_GAZE.sub(r"gaze_\2_\1", key_of(cell)) for cell in header]
    return ["" if LANDMARK.fullmatch(cell) else cell for cell in header]


def _frames(channels: tuple[str, ...], times: FloatArray, values: FloatArray) -> Frames:
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    np.copyto(values, np.nan, where=np.isinf(values))
    return Frames(channels, times, values)


def _within(turns: Sequence[Utterance]) -> NDArray[np.bool]:
    """Whether each frame may fall in a turn."""
    spans = np.array([(turn.start or 0, turn.end or 0) for turn in turns]).reshape(-1, 2)
    spans = np.clip(spans, 0, MAX_FRAMES / FRAME_RATE) * FRAME_RATE
    keep = np.zeros(MAX_FRAMES, bool)
    for start, end in spans.astype(int):
        keep[start : end + 1] = True
    return keep


def _separator(line: str) -> str:
    return next((mark for mark in ";\t|" if mark in line), ",")


def _numbers_in(line: str) -> list[str]:
    cells = (cell.strip(' "\n').lower() for cell in line.split(_separator(line)))
    return [cell for cell in cells if NUMBER.fullmatch(cell) or cell == "nan"]
