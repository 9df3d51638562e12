"""The folder of a recording job or a retained input: the request, any audio, and the interview that was scored."""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from tenuto_core.interview import Interview
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.formats.files import File
from tenuto_serving.bodies import InterviewBody, RecordingBody

REQUEST, HEARD = "request.json", "interview.json"
AUDIO, TURNS = "audio", "turns"


def write_request(folder: Path, body: RecordingBody, sounds: Sounds) -> None:
    """The files' own names, which may be people's, go into no path."""
    files = {f"{AUDIO}-{i}": file for i, file in enumerate(sounds.files)} | (
        {TURNS: sounds.turns} if sounds.turns else {}
    )
    names = {stored: file.name for stored, file in files.items()}
    request = json.dumps({"body": body.model_dump(mode="json"), "names": names})
    folder.mkdir(parents=True)
    for name, file in (files | {REQUEST: File.of(REQUEST, request.encode())}).items():
        _write(folder / name, file)


def read_request(folder: Path) -> tuple[RecordingBody, Sounds]:
    request = json.loads((folder / REQUEST).read_bytes())
    files = {stored: File(name, File.at(folder / stored).open) for stored, name in request["names"].items()}
    turns = files.pop(TURNS, None)
    return RecordingBody.model_validate(request["body"]), Sounds(list(files.values()), turns)


def write_heard(folder: Path, interview: Interview) -> None:
    _write(folder / HEARD, File.of(HEARD, json.dumps(interview.to_json()).encode()))


def write_interview(folder: Path, body: InterviewBody, interview: Interview) -> None:
    """Of a request that had no audio."""
    request = json.dumps({"body": body.model_dump(mode="json", include=set(InterviewBody.model_fields)), "names": {}})
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / REQUEST, File.of(REQUEST, request.encode()))
    write_heard(folder, interview)


def read_heard(folder: Path) -> Interview:
    return Interview.from_json(json.loads((folder / HEARD).read_bytes()))


def delete_audio(folder: Path) -> None:
    for path in folder.glob(f"{AUDIO}-*"):
        path.unlink(missing_ok=True)


def expire(retained: Path, days: float | None) -> None:
    """Delete each input in this folder that was written more than so many days ago."""
    if days is None:
        return
    for folder in retained.glob("*"):
        with suppress(FileNotFoundError):  # `erase` or another replica was first
            if min(path.stat().st_mtime for path in (folder, *folder.glob("*"))) < time.time() - days * 86_400:
                shutil.rmtree(folder)


def _write(path: Path, file: File) -> None:
    """Through to the disk, since the ledger is about to say that it is there."""
    with file.open() as source, path.open("wb") as copy:
        source.seek(0)
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())
