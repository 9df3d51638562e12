"""From any path that a user gives to its interviews."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_features.corpus import daic, plain
from tenuto_features.corpus.recording import Corpus, Reading, Recording


def open_corpus(path: Path, reading: Reading) -> Corpus:
    """A corpus in either layout, one DAIC-WOZ interview, or a lone table."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir() and plain.files_in(path).keys() & plain.LAYOUT:
        return plain.read_folder(path, reading)
    if daic.interviews_at(path):
        return daic.read_corpus(path, reading)
    if (path / "labels.csv").is_file():  # labels alone, for interviews that are already stored
        return plain.read_folder(path, reading)
    if path.is_dir():
        raise InputError(f"{path} is no corpus: it has none of {', '.join(plain.LAYOUT)}, and no DAIC-WOZ `ID_P`")
    return plain.read_lone_table(path, reading)


def read_interviews(path: Path, reading: Reading) -> Iterator[Interview]:
    """The path is checked now, and its interviews are read as they are asked for."""
    recordings = open_corpus(path, reading).recordings
    if not recordings:
        raise InputError(f"{path} holds no {'interviews' if reading.voice else 'transcripts'}")
    return map(_read, recordings, recordings.values())


def _read(name: str, read: Callable[[], Recording]) -> Interview:
    try:
        return read().aligned()
    except InputError as error:
        raise InputError(f"interview {name}: {error}") from None
