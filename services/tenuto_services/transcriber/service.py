"""Hearing queued recordings, oldest first and one at a time."""

import time
import traceback
from dataclasses import replace

from tenuto_core import process
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.jobs import QUEUED, SCORING, TRANSCRIBING, Job, Jobs
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.recording import assemble
from tenuto_features.speech.transcriber import Transcriber, UnavailableError, WorkerDiedError
from tenuto_serving import job_files

POLL_SECONDS = 0.2
IDLE_SECONDS = 900  # after which WhisperX gives its memory back
RETRY_SECONDS = 30
MAX_ATTEMPTS = 3


def serve(workspace: Workspace) -> None:
    """Until it is interrupted. Call it first in its process."""
    process.yield_the_cpu()  # WhisperX inherits this
    jobs = Jobs(workspace, open_ledger(workspace))
    with (
        workspace.lock("transcriber", "this workspace's transcriber is already running", wait=10),
        Transcriber.of(workspace) as transcriber,
    ):
        worked = time.monotonic()
        while True:
            if waiting := jobs.all_in(QUEUED, TRANSCRIBING):  # with the lock held, the second were left by a crash
                work_on(jobs, waiting[0], transcriber)
                worked = time.monotonic()
                continue
            if time.monotonic() > worked + IDLE_SECONDS:
                transcriber.close()
            time.sleep(POLL_SECONDS)


def work_on(jobs: Jobs, job: Job, transcriber: Transcriber) -> None:
    """An attempt is counted before it is made, so that a recording that kills the service cannot do so for ever."""
    if job.attempts >= MAX_ATTEMPTS:
        return jobs.fail(job, f"the transcriber stopped {MAX_ATTEMPTS} times on it, perhaps for lack of memory")
    if not jobs.move(job, TRANSCRIBING, attempts=job.attempts + 1, outcome={}):
        return None
    job, folder, names = replace(job, state=TRANSCRIBING), jobs.folder(job.id), list[str]()
    try:
        body, sounds = job_files.read_request(folder)
        names = [file.name for file in sounds.files]
        job_files.write_heard(folder, assemble(job.id, None, {}, body.reading(), sounds).heard(transcriber))
        if jobs.move(job, SCORING) and not job.retain:
            job_files.delete_audio(folder)
    except WorkerDiedError:
        jobs.move(job, QUEUED)
    except UnavailableError as error:
        jobs.move(job, QUEUED, attempts=job.attempts, outcome={"waiting": str(error)})
        time.sleep(RETRY_SECONDS)
    except TenutoError as error:
        jobs.fail(job, _without(names, str(error)))
    except KeyboardInterrupt:
        jobs.move(job, QUEUED, attempts=job.attempts)
        raise
    except Exception:
        traceback.print_exc()
        jobs.fail(job, "the transcriber failed; its log has the cause")
    return None


def _without(names: list[str], cause: str) -> str:
    """The ledger keeps the cause, and a file's name may be a person's."""
    for number, name in enumerate(names, 1):
        cause = cause.replace(name, f"audio file {number}")
    return cause
