"""`/v1/recordings`: an upload becomes a job, and its state can be asked for."""

import uuid
from datetime import UTC, datetime
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from tenuto_core.answers import RecordingJob
from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.ledger.counts import last_beat
from tenuto_core.ledger.jobs import QUEUED, UNFINISHED, Jobs, add_job
from tenuto_core.ledger.replies import Json, Ticket, commit_once
from tenuto_features.corpus import whose
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.speech import environment
from tenuto_serving import job_files
from tenuto_serving.backend import Backend
from tenuto_serving.bodies import RecordingBody
from tenuto_serving.endpoint import versions_served
from tenuto_serving.idempotency import reply_once
from tenuto_serving.uploads import form_body, form_file, form_schema, is_upload

MAX_UNFINISHED = 100
TIMES = ("turns", "transcript")  # two names for one field: the second is that of the other routes


def recording_routes(backend: Backend, jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/recordings")

    @router.post(
        "", status_code=202, response_model=RecordingJob, openapi_extra=form_schema(RecordingBody, ("audio", "turns"))
    )
    async def submit(request: Request) -> Response:
        """A job that ends in both answers. Send `audio` once, or once for each speaker."""
        if not is_upload(request.scope):
            raise HTTPException(415, "body: send a multipart upload, as with `curl -F audio=@FILE`")
        await versions_served(backend.models)
        async with request.form(max_files=whose.MAX_FILES + 2, max_fields=100) as form:
            queue = partial(_queue, backend, jobs, form)
            job = await reply_once(jobs.ledger, request, lambda ticket: run_in_threadpool(queue, ticket), form)
        return JSONResponse(job, 202, {"Location": f"{request.url.path}/{job['id']}"})

    @router.get("/{id}", response_model=RecordingJob)
    def state(id: str) -> Response:
        """Once `done`, with `severity`, `risk` and `warnings`; or once `failed`, with `error`."""
        if not (job := jobs.find(id)):
            raise HTTPException(404, "id: no recording has this id")
        return JSONResponse({"id": job.id, "state": job.state, **job.outcome})

    return router


def _has_a_transcriber_elsewhere(jobs: Jobs) -> bool:
    """One that has ever run, since a job can wait for it to come back."""
    with jobs.ledger.connect() as connection:
        return bool(jobs.workspace.addresses.ledger and last_beat(connection, "transcriber"))


def _queue(backend: Backend, jobs: Jobs, form: FormData, ticket: Ticket | None) -> Json:
    body = form_body(RecordingBody, form, ("audio", *TIMES), repeatable="audio")
    times = [form_file(name, form[name]) for name in TIMES if name in form]
    if len(times) > 1:
        raise InputError("turns: it is given twice, once as `transcript`")
    sounds = Sounds([form_file("audio", each) for each in form.getlist("audio")], next(iter(times), None))
    whose.check(sounds, body.reading())
    if not (environment.is_installed() or _has_a_transcriber_elsewhere(jobs)):
        raise NotReadyError(environment.NOT_INSTALLED)
    if len(jobs.all_in(*UNFINISHED)) >= MAX_UNFINISHED:
        raise NotReadyError(f"{MAX_UNFINISHED} recordings are waiting: try again later")
    job_id, body.interviewed_at = str(uuid.uuid4()), body.interviewed_at or datetime.now(UTC)

    def write(connection: Connection) -> Json:
        job_files.write_request(jobs.folder(job_id), body, sounds)  # the ledger is not locked until the next line
        add_job(connection, job_id, backend.retains(body))
        return {"id": job_id, "state": QUEUED}

    return commit_once(jobs.ledger, ticket, write, undo=jobs.folder(job_id).remove)
