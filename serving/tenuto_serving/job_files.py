"""The folder of a recording job or a retained input: the request, any audio, and the interview that was scored."""

import json
import time

from tenuto_core.interview import Interview
from tenuto_core.storage import Stored
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.formats.files import File
from tenuto_serving.bodies import InterviewBody, RecordingBody

REQUEST, HEARD = "request.json", "interview.json"
AUDIO, TURNS = "audio", "turns"


def write_request(folder: Stored, body: RecordingBody, sounds: Sounds) -> None:
    """The files' own names, which may be people's, go into no path."""
    files = {f"{AUDIO}-{i}": file for i, file in enumerate(sounds.files)} | (
        {TURNS: sounds.turns} if sounds.turns else {}
    )
    names = {stored: file.name for stored, file in files.items()}
    for name, file in files.items():
        with file.open() as source:
            source.seek(0)
            (folder / name).write(source)
    (folder / REQUEST).write_bytes(json.dumps({"body": body.model_dump(mode="json"), "names": names}).encode())


def read_request(folder: Stored) -> tuple[RecordingBody, Sounds]:
    request = json.loads((folder / REQUEST).read_bytes())
    files = {stored: File(name, (folder / stored).open) for stored, name in request["names"].items()}
    turns = files.pop(TURNS, None)
    return RecordingBody.model_validate(request["body"]), Sounds(list(files.values()), turns)


def write_heard(folder: Stored, interview: Interview) -> None:
    (folder / HEARD).write_bytes(json.dumps(interview.to_json()).encode())


def write_interview(folder: Stored, body: InterviewBody, interview: Interview) -> None:
    """Of a request that had no audio."""
    request = json.dumps({"body": body.model_dump(mode="json", include=set(InterviewBody.model_fields)), "names": {}})
    (folder / REQUEST).write_bytes(request.encode())
    write_heard(folder, interview)


def read_heard(folder: Stored) -> Interview:
    return Interview.from_json(json.loads((folder / HEARD).read_bytes()))


def delete_audio(folder: Stored) -> None:
    for name in folder.names():
        if name.startswith(f"{AUDIO}-"):
            (folder / name).remove()


def expire(retained: Stored, days: float) -> None:
    """Delete each input in this folder that was written more than so many days ago."""
    old = (path for path, at in retained.written().items() if at < time.time() - days * 86_400)
    for name in {path.partition("/")[0] for path in old}:
        (retained / name).remove()
