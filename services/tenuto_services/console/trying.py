"""The page that scores a pasted or uploaded interview. Nothing of it is monitored or retained."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger.traffic import scale_served
from tenuto_core.prediction import MODELS
from tenuto_features.corpus.reading import Reading
from tenuto_features.formats.files import File
from tenuto_services.console.access import needs
from tenuto_services.console.pages import fault_of, render
from tenuto_serving.backend import Backend
from tenuto_serving.bodies import InterviewBody
from tenuto_serving.cases import with_words
from tenuto_serving.uploads import MAX_READERS, form_file, interview_in

MAX_PASTED_BYTES = 2_000_000
TRIAL = InterviewBody(monitored=False, retain=False)


def add_pages(router: APIRouter, backend: Backend) -> None:
    caller, readers = needs(backend, "predict"), asyncio.Semaphore(MAX_READERS)

    async def answer(model: str, interview: Interview) -> dict[str, Any] | str:
        """Or why there is none."""
        if not (interview.acoustics if model == "risk" else interview.utterances):
            return "It needs acoustics." if model == "risk" else "It needs a transcript."
        try:
            given, prediction = await backend.recorded(model, TRIAL, interview, None)
        except (InputError, NotReadyError) as error:
            return str(error)
        scale = await run_in_threadpool(scale_served, backend.ledger, model, given["model"]["version"])
        return given | {"scale": scale, "trace": prediction.trace and with_words(prediction.trace, interview)}

    @router.get("/try", dependencies=caller)
    def ask(request: Request) -> Response:
        return render(request, "try", sent={}, fault=None, answers={})

    @router.post("/try", dependencies=caller)
    async def score(request: Request) -> Response:
        async with request.form(max_files=2, max_fields=4, max_part_size=MAX_PASTED_BYTES) as form:
            sent = {name: value for name, value in form.items() if isinstance(value, str) and value.strip()}
            reading = Reading(sent.get("participant", "").strip() or None)
            try:
                async with readers:
                    interview = await run_in_threadpool(interview_in, files := _files(form, sent), reading)
            except InputError as error:
                return render(request, "try", 422, sent=sent, fault=await fault_of(error), answers={})
        answers = await asyncio.gather(*(answer(model, interview) for model in MODELS))
        read: dict[str, Any] = {
            "interview": interview,
            "origins": [file.name.rpartition("/")[-1] for file in files.values()],
        }
        return render(request, "try", sent=sent, fault=None, answers=dict(zip(MODELS, answers, strict=True)), **read)


def _files(form: FormData, sent: dict[str, str]) -> dict[str, File]:
    files = {
        name: form_file(name, each) for name, each in form.items() if isinstance(each, UploadFile) and each.filename
    }
    if "text" in sent:
        if "transcript" in files:
            raise InputError("Paste a transcript or upload one, but not both.")
        files["transcript"] = File.of("pasted.txt", sent["text"].encode())
    if not files:
        raise InputError("Paste a transcript, or choose a file.")
    return files
