"""From any path that a user gives to its interviews."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.parallel import on_threads
from tenuto_features.corpus import daic, plain
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import Recording
from tenuto_features.corpus.sources import Corpus
from tenuto_features.speech.transcriber import Transcriber, WorkerDiedError


def open_corpus(path: Path, reading: Reading, labelled: bool = True) -> Corpus:
    """A corpus in any layout, one DAIC interview, or a lone file."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir() and plain.has_layout(path, plain.WITHOUT_AUDIO):
        return plain.read_folder(path, reading)
    if interviews := daic.interviews_at(path):
        return daic.read_corpus(path, interviews, reading, labelled)
    if path.is_file():
        return plain.read_lone_file(path, reading)
    corpus = daic.read_split_files(path) or plain.read_folder(path, reading)
    if not (corpus.recordings or corpus.labels or corpus.faults):
        raise InputError(f"{path} is no corpus: it has no labels, transcripts, acoustics, audio or DAIC `ID_P`")
    return corpus


def read_interviews(
    path: Path, reading: Reading, transcriber: Transcriber | None = None, only_one: bool = False
) -> Iterator[Interview | InputError]:
    """The path is checked now, and its interviews are read as they are asked for. A broken one gives its error."""
    return each_of(path, reading, lambda recording: recording.heard(transcriber), only_one)


def each_of[T](
    path: Path, reading: Reading, finish: Callable[[Recording], T], only_one: bool = False
) -> Iterator[T | InputError]:
    """Files are read ahead, on threads. Audio is finished on the caller's, where Ctrl-C can stop WhisperX."""
    recordings = open_corpus(path, reading, labelled=False).recordings
    if not recordings:
        wanted = "audio" if reading.audio == "alone" else "interviews" if reading.voice else "transcripts"
        raise InputError(f"{path} holds no {wanted}")
    if only_one and len(recordings) > 1:
        raise InputError(f"{path} holds several interviews: give one, or use `tenuto predict`")

    def read(name: str) -> Recording | T:
        if (recording := recordings[name]()).losses:
            raise InputError(recording.losses[0])
        return recording if recording.audio else finish(recording)

    ahead = on_threads(lambda name: _or_error(name, read, name), recordings)
    return (
        _or_error(name, finish, each) if isinstance(each, Recording) else each
        for name, each in zip(recordings, ahead, strict=True)
    )


def _or_error[T](name: str, step: Callable[[Any], T], given: object) -> T | InputError:
    try:
        return step(given)
    except (InputError, WorkerDiedError) as error:
        return InputError(f"interview {name}: {error}")
