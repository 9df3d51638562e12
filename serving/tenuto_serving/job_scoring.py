"""The last step of a recording job, which runs beside the API since it needs the models."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastapi.concurrency import contextmanager_in_threadpool
from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger.jobs import DONE, SCORING, Job, Jobs, move
from tenuto_serving import job_files
from tenuto_serving.backend import Backend, Result, add_answers, prediction_ids
from tenuto_serving.bodies import RecordingBody
from tenuto_serving.endpoint import versions_served
from tenuto_serving.logs import log_failure
from tenuto_serving.problems import FAILED


async def score_jobs(backend: Backend, jobs: Jobs) -> None:
    for job in await run_in_threadpool(jobs.all_in, SCORING):
        with suppress(NotReadyError):  # it waits for a model that is restarting, or for the storage
            async with contextmanager_in_threadpool(jobs.taken(job)) as ours:
                if ours:
                    await _score(backend, jobs, ours)


async def _score(backend: Backend, jobs: Jobs, job: Job) -> None:
    served = await versions_served(backend.models)
    try:
        body, _ = await run_in_threadpool(job_files.read_request, jobs.folder(job.id))
        interview = await run_in_threadpool(job_files.read_heard, jobs.folder(job.id))
        results: dict[str, Result] = {}
        for name, model in backend.models.items():
            try:
                results[name] = (
                    await model.predict(interview, body.trajectory, None)
                    if served[name]
                    else f"no_champion: {name} is not being served"
                )
            except InputError as error:
                results[name] = f"input_not_accepted: {error}"
    except NotReadyError:
        raise
    except Exception as error:
        log_failure("recording not scored", error, recording=job.id)
        await run_in_threadpool(jobs.fail, job, FAILED)
    else:
        recorded = await run_in_threadpool(_finish, jobs, job, body, interview, results)
        for name, prediction_id in recorded.items() if body.monitored else ():
            backend.shadowing.offer(name, prediction_id, interview)


def _finish(
    jobs: Jobs, job: Job, body: RecordingBody, interview: Interview, results: Mapping[str, Result]
) -> dict[str, str]:
    """The answers and the job's end are one transaction, so that a restart never records them twice."""
    outcome: dict[str, Any] = {"warnings": interview.warnings}
    if body.trajectory:
        outcome["utterances"] = [{"start": turn.start, "end": turn.end} for turn in interview.turns]
    with jobs.ledger.connect() as connection:
        answers = add_answers(connection, results, replace(body.context(), retained=job.id if job.retain else None))
        if not move(connection, job, DONE, outcome=outcome | answers):
            return {}
        connection.commit()
    jobs.clear(job)
    return prediction_ids(answers)
