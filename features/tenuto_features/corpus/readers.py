"""From any path that a user gives to its interviews."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.parallel import on_threads
from tenuto_features.corpus import daic, plain
from tenuto_features.corpus.recording import Reading, Recording
from tenuto_features.corpus.sources import Corpus


def open_corpus(path: Path, reading: Reading, labelled: bool = True) -> Corpus:
    """A corpus in any layout, one DAIC interview, or a lone file."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir() and plain.has_layout(path):
        return plain.read_folder(path, reading)
    if interviews := daic.interviews_at(path):
        return daic.read_corpus(path, interviews, reading, labelled)
    if path.is_file():
        return plain.read_lone_file(path, reading)
    corpus = daic.read_split_files(path) or plain.read_folder(path, reading)
    if not (corpus.recordings or corpus.labels or corpus.faults):
        raise InputError(f"{path} is no corpus: it has no labels, transcripts, acoustics or DAIC `ID_P`")
    return corpus


def read_interviews(path: Path, reading: Reading) -> Iterator[Interview | InputError]:
    """The path is checked now, and its interviews are read as they are asked for. A broken one gives its error."""
    recordings = open_corpus(path, reading, labelled=False).recordings
    if not recordings:
        raise InputError(f"{path} holds no {'interviews' if reading.voice else 'transcripts'}")
    return on_threads(_read, recordings.items())


def _read(job: tuple[str, Callable[[], Recording]]) -> Interview | InputError:
    name, read = job
    try:
        recording = read()
        if recording.losses:
            raise InputError(recording.losses[0])
        return recording.aligned()
    except InputError as error:
        return InputError(f"interview {name}: {error}")
