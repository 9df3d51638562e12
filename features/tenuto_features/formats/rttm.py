"""RTTM: who speaks when, a line a turn, for one recording or several."""

import math
from pathlib import PurePosixPath

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import Utterance
from tenuto_features.formats.files import MAX_TRANSCRIPT_BYTES, File

SUFFIX = ".rttm"
FIELDS = 8  # up to the speaker's name; two more may follow


def is_rttm(file: File) -> bool:
    return file.path.suffix == SUFFIX or any(line.startswith("SPEAKER ") and "<NA>" in line for line in file.head)


def read_rttm(file: File) -> dict[str, list[Utterance]]:
    """Turns with no text, by the recording's name in lower case."""
    turns: dict[str, list[Utterance]] = {}
    for number, line in enumerate(file.text(MAX_TRANSCRIPT_BYTES).splitlines(), 1):
        if not (fields := line.split()) or fields[0].upper() != "SPEAKER":
            continue
        try:
            start, duration = (float(field.replace(",", ".")) for field in fields[3:5])
        except ValueError:
            start = duration = math.nan
        if len(fields) < FIELDS or not (0 <= start < math.inf and 0 <= duration < math.inf):
            raise InputError(f"{file.name}, line {number}: a turn is `SPEAKER FILE 1 START DURATION <NA> <NA> NAME`")
        speaker = " ".join(fields[FIELDS - 1 : max(FIELDS, len(fields) - 2)]).removesuffix(" <NA>")
        turns.setdefault(fields[1].lower(), []).append(
            Utterance("", speaker.replace("<NA>", ""), start, start + duration)
        )
    if not turns:
        raise InputError(f"{file.name} has no turns: each is a line that begins with `SPEAKER`")
    return turns


def turns_of(file: File, recording: PurePosixPath, by_name: bool = False) -> list[Utterance]:
    """Those under this recording's name, or unless `by_name`, the only ones that there are."""
    turns = read_rttm(file)
    for name in (recording.stem, recording.name, *(turns if len(turns) == 1 and not by_name else ())):
        if name in turns:
            return turns[name]
    raise InputError(f"{file.name} has no turns of {recording.stem}, only of {listed(turns)}")


def lists(file: File, recording: PurePosixPath) -> bool:
    return bool({recording.stem, recording.name} & read_rttm(file).keys())
