"""Finding each interview's sound files: one that everyone is on, or one for each speaker."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tenuto_core.interview import INTERVIEWER, PARTICIPANT
from tenuto_features.corpus.reading import Reading
from tenuto_features.formats.audio import SUFFIXES
from tenuto_features.formats.files import MAX_TRANSCRIPT_BYTES, File, visible

FOLDER = "audio"
ZOOM_FOLDER = "audio record"
# `audioJaneDoe11234567890`, `audio_only_16778240_Jane Doe` or `Audio only - Jane Doe`
ZOOM_NAME = re.compile(r"audio[ _]only[ _-]+(?:\d+_)?(?P<old>.*\D.*)|audio(?P<new>[^\W\d_].*?)\d{8,11}", re.IGNORECASE)
DEPTH = 3


@dataclass(frozen=True)
class Sounds:
    files: Sequence[File]
    turns: File | None = None  # RTTM, or a timed transcript
    by_speaker: bool = True  # whether several files are one for each speaker, and not one interview given twice


def speaker_of(file_name: str) -> str:
    stem = PurePosixPath(file_name).stem
    return match["old"] or match["new"] if (match := ZOOM_NAME.fullmatch(stem)) else stem


def as_named(given: str, file_names: Sequence[str]) -> str:
    """The speaker whom a user means. Zoom leaves out a name's spaces, and runs it into a number."""
    for name in file_names:
        zoom = re.fullmatch(rf"audio{_bare(given)}\d{{8,12}}", _bare(PurePosixPath(name).stem))
        if zoom or _bare(speaker_of(name)) == _bare(given):
            return speaker_of(name)
    return given


def of_corpus(corpus: Path) -> dict[str, Sounds]:
    """By id, from `audio/`, where a folder is one interview."""
    entries = [
        path
        for folder in visible(corpus)
        if folder.name.lower() == FOLDER and folder.is_dir()
        for path in visible(folder)
    ]
    found = [(path.stem, [path]) for path in entries if is_sound(path)]
    return _by_id([*found, *((path.name, _tracks_in(path)) for path in entries if path.is_dir())])


def at(path: Path, reading: Reading) -> dict[str, Sounds]:
    """By id, from a file, or from a folder and those within it."""
    return _by_id([(path.stem, [path])] if path.is_file() else list(_walk(path.resolve(), reading, DEPTH)))


def is_sound(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def is_interview(folder: Path, reading: Reading) -> bool:
    """Whether it has a file for each speaker: Zoom made it, or a file in it is named for one of them."""
    tracks = _tracks_in(folder)
    names = [path.name for path in tracks]
    people = (PARTICIPANT, INTERVIEWER, reading.participant or PARTICIPANT, *reading.interviewers)
    named = {as_named(person, names) for person in people} & set(map(speaker_of, names))
    zoom = all(path.parent.name.lower() == ZOOM_FOLDER or ZOOM_NAME.fullmatch(path.stem) for path in tracks)
    return len(tracks) > 1 and bool(named or zoom)


def _walk(folder: Path, reading: Reading, depth: int) -> Iterator[tuple[str, list[Path]]]:
    if is_interview(folder, reading):
        yield (folder.parent if folder.name.lower() == ZOOM_FOLDER else folder).name, _tracks_in(folder)
        return
    for path in visible(folder):
        if is_sound(path):
            yield path.stem, [path]
        elif depth and path.is_dir():
            with suppress(PermissionError):  # a drive's lost+found, say
                yield from _walk(path, reading, depth - 1)


def _tracks_in(folder: Path) -> list[Path]:
    """Zoom saves everyone together too, above the folder that has them apart."""
    inner = next((path for path in visible(folder) if path.name.lower() == ZOOM_FOLDER and path.is_dir()), folder)
    return list(filter(is_sound, visible(inner)))


def _by_id(found: Sequence[tuple[str, list[Path]]]) -> dict[str, Sounds]:
    groups = defaultdict(list)
    for name, paths in found:
        if paths:
            groups[name].append(paths)
    return {
        name: Sounds([File.at(path) for paths in each for path in paths], _rttm_beside(each[0][0]), len(each) == 1)
        for name, each in groups.items()
    }


def _rttm_beside(sound: Path) -> File | None:
    """One of the same name, or else one that lists this recording."""
    files = sorted(sound.parent.glob("*.[rR][tT][tT][mM]"), key=lambda path: path.stem != sound.stem)
    lists_it = re.compile(rf"^SPEAKER\s+{re.escape(sound.stem)}(\.\w+)?\s", re.IGNORECASE | re.MULTILINE)
    for path in files:
        if path.stem == sound.stem or (
            not path.name.startswith(".") and lists_it.search(File.at(path).text(MAX_TRANSCRIPT_BYTES))
        ):
            return File.at(path)
    return None


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
