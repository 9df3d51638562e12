"""The last step of a recording job, which runs beside the API since it needs the models."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger.jobs import DONE, SCORING, Job, Jobs, move
from tenuto_core.ledger.traffic import add_answer
from tenuto_core.prediction import Prediction
from tenuto_serving import job_files
from tenuto_serving.bodies import RecordingBody
from tenuto_serving.endpoint import Endpoint, versions_served

POLL_SECONDS = 0.2
TIDY_SECONDS = 60

log = logging.getLogger("ray.serve")
Result = tuple[int, Prediction] | str  # a version and its prediction, or why the model gave none


@asynccontextmanager
async def scoring_jobs(jobs: Jobs, models: Mapping[str, Endpoint]) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_scoring(jobs, models))
    yield
    task.cancel()


async def _keep_scoring(jobs: Jobs, models: Mapping[str, Endpoint]) -> None:
    tidy_at = 0.0
    while True:
        try:
            if time.monotonic() > tidy_at:
                tidy_at = time.monotonic() + TIDY_SECONDS
                await run_in_threadpool(jobs.tidy)
            for job in await run_in_threadpool(jobs.all_in, SCORING):
                with suppress(NotReadyError):  # it waits for a model that is busy or restarting
                    await _score(jobs, job, models)
        except Exception:
            log.exception("recording jobs cannot be read or written")
            await asyncio.sleep(TIDY_SECONDS / 10)
        await asyncio.sleep(POLL_SECONDS)


async def _score(jobs: Jobs, job: Job, models: Mapping[str, Endpoint]) -> None:
    served = await versions_served(models, patient=True)
    try:
        body, _ = await run_in_threadpool(job_files.read_request, jobs.folder(job.id))
        interview = await run_in_threadpool(job_files.read_heard, jobs.folder(job.id))
        results: dict[str, Result] = {}
        for name, model in models.items():
            try:
                results[name] = (
                    await model.predict(interview, body.trajectory)
                    if served[name]
                    else f"no_champion: {name} is not being served"
                )
            except InputError as error:
                results[name] = f"input_not_accepted: {error}"
    except NotReadyError:
        raise
    except Exception:
        log.exception("recording %s could not be scored", job.id)
        await run_in_threadpool(jobs.fail, job, "the server failed; its log has the cause")
    else:
        await run_in_threadpool(_finish, jobs, job, body, interview, results)


def _finish(jobs: Jobs, job: Job, body: RecordingBody, interview: Interview, results: Mapping[str, Result]) -> None:
    """The answers and the job's end are one transaction, so that a restart never records them twice."""
    outcome: dict[str, Any] = {"warnings": interview.warnings}
    if body.trajectory:
        outcome["utterances"] = [{"start": turn.start, "end": turn.end} for turn in interview.turns]
    with jobs.ledger.connect() as connection:
        for name, result in results.items():
            outcome[name] = (
                {"status": "refused", "reasons": [result]}
                if isinstance(result, str)
                else add_answer(connection, name, *result, body.context())
            )
        if move(connection, job, DONE, outcome=outcome):
            connection.commit()
            jobs.clear(job)
