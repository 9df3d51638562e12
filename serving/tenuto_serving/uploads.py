"""Requests that upload files. They are read exactly as `ingest` and `predict` read them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import PureWindowsPath
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import FormData, Headers, UploadFile
from starlette.routing import Match
from starlette.types import Scope

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import VOICE, assemble
from tenuto_features.formats.files import File
from tenuto_serving.bodies import Body, InterviewBody

MAX_READERS = 2  # uploads parsed at once, since frames take memory
FILES = {"severity": ("transcript",), "risk": ("acoustics", "transcript")}  # the first is needed
NOT_TEXT = ("attributes", "diarize", "monitored", "retain", "single_speaker", "trajectory")  # given as JSON


class UploadRoute(APIRoute):
    """Takes the multipart requests to a path, and leaves the rest to the next route."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if is_upload(scope) else (Match.NONE, {})


def is_upload(scope: Scope) -> bool:
    return Headers(scope=scope).get("content-type", "").lower().startswith("multipart/form-data")


def read_upload(model: str, form: FormData) -> tuple[InterviewBody, Interview]:
    body = form_body(InterviewBody, form, FILES[model])
    files = {name: form_file(name, form[name]) for name in FILES[model] if name in form}
    return body, interview_in(files, Reading(body.participant, body.interviewers))


def interview_in(files: Mapping[str, File], reading: Reading) -> Interview:
    """From a `transcript`, `acoustics` or both."""
    measures = {VOICE: files["acoustics"]} if "acoustics" in files else {}
    return assemble("", files.get("transcript"), measures, reading).aligned()


def warm_up() -> None:
    """Read small uploads of frames, with times and without, so that no request waits for those loops to compile."""
    for name, frames in ("timed.csv", b"time,a\n0,1\n1,2\n"), ("formant.csv", b"1,2,3,4,5\n"):
        transcript = UploadFile(BytesIO(b"start,end,text\n0,2,Fine.\n"), filename="transcript.csv")
        read_upload("risk", FormData(acoustics=UploadFile(BytesIO(frames), filename=name), transcript=transcript))


def form_schema(kind: type[InterviewBody], files: Sequence[str]) -> dict[str, Any]:
    """For the OpenAPI document."""
    binary = {name: {"type": "string", "format": "binary"} for name in files}
    schema = {"type": "object", "properties": binary | kind.model_json_schema()["properties"], "required": files[:1]}
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


def form_file(field: str, given: UploadFile | str) -> File:
    if isinstance(given, str):
        raise InputError(f"{field}: send a file, as with `curl -F {field}=@FILE`")
    return File.lent(f"{field}/{PureWindowsPath(given.filename or 'file').name[-100:]}", given.file)


def form_body[B: Body](kind: type[B], form: FormData, files: Sequence[str], repeatable: str = "") -> B:
    """The fields that are not `files`, of which the first is needed."""
    if twice := [name for name in form if name not in ("interviewers", repeatable) and len(form.getlist(name)) > 1]:
        raise InputError(f"{twice[0][:40]}: it is given twice")
    if files[0] not in form:
        raise InputError(f"{files[0]}: upload a file in this field")
    fields: dict[str, Any] = {name: value for name, value in form.items() if name not in files and value != ""}
    for name in fields.keys() & NOT_TEXT:
        with suppress(ValueError, TypeError, AttributeError, RecursionError):  # validation will name the field
            fields[name] = json.loads(fields[name] if name == "attributes" else fields[name].lower())
    return validated(kind, fields | {"interviewers": list(filter(None, form.getlist("interviewers")))})


def validated[B: Body](kind: type[B], fields: Mapping[str, Any]) -> B:
    """Its faults are told as those of a JSON body are."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError([fault | {"loc": ("body", *fault["loc"])} for fault in error.errors()]) from None
