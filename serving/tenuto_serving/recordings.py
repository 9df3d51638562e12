"""`/v1/recordings`: an upload becomes a job, and its state can be asked for."""

import shutil
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.ledger.jobs import QUEUED, UNFINISHED, Jobs
from tenuto_features.corpus import whose
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.speech import environment
from tenuto_serving import job_files
from tenuto_serving.bodies import RecordingBody
from tenuto_serving.endpoint import Endpoint, versions_served
from tenuto_serving.uploads import form_body, form_file, form_schema, is_upload

MAX_UNFINISHED = 100
TIMES = ("turns", "transcript")  # two names for one field: the second is that of the other routes


def recording_routes(jobs: Jobs, models: Mapping[str, Endpoint]) -> APIRouter:
    router = APIRouter(prefix="/recordings")

    @router.post("", status_code=202, openapi_extra=form_schema(RecordingBody, ("audio", "turns")))
    async def submit(request: Request, response: Response) -> dict[str, Any]:
        """A job that ends in both answers. Send `audio` once, or once for each speaker."""
        if not is_upload(request.scope):
            raise HTTPException(415, "body: send a multipart upload, as with `curl -F audio=@FILE`")
        await versions_served(models)
        async with request.form(max_files=whose.MAX_FILES + 2, max_fields=100) as form:
            job_id = await run_in_threadpool(_queue, jobs, form)
        response.headers["Location"] = f"{request.url.path}/{job_id}"
        return {"id": job_id, "state": QUEUED}

    @router.get("/{id}")
    def state(id: str) -> dict[str, Any]:
        """Once `done`, with `severity`, `risk` and `warnings`; or once `failed`, with `error`."""
        if not (job := jobs.find(id)):
            raise HTTPException(404, "id: no recording has this id")
        return {"id": job.id, "state": job.state, **job.outcome}

    return router


def _queue(jobs: Jobs, form: FormData) -> str:
    body = form_body(RecordingBody, form, ("audio", *TIMES), repeatable="audio")
    times = [form_file(name, form[name]) for name in TIMES if name in form]
    if len(times) > 1:
        raise InputError("turns: it is given twice, once as `transcript`")
    sounds = Sounds([form_file("audio", each) for each in form.getlist("audio")], next(iter(times), None))
    whose.check(sounds, body.reading())
    if not environment.is_installed():
        raise NotReadyError(environment.NOT_INSTALLED)
    if len(jobs.all_in(*UNFINISHED)) >= MAX_UNFINISHED:
        raise NotReadyError(f"{MAX_UNFINISHED} recordings are waiting: try again later")
    job_id, body.interviewed_at = str(uuid.uuid4()), body.interviewed_at or datetime.now(UTC)
    try:
        job_files.write_request(jobs.folder(job_id), body, sounds)
        jobs.add(job_id, body.retain)
    except BaseException:
        shutil.rmtree(jobs.folder(job_id), ignore_errors=True)
        raise
    return job_id
