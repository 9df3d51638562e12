"""Hearing queued recordings, oldest first and one at a time. Each copy of the service takes others."""

import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tenuto_core import process
from tenuto_core.errors import OutageError, TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.counts import beat
from tenuto_core.ledger.jobs import QUEUED, SCORING, TRANSCRIBING, UNFINISHED, Job, Jobs
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.recording import assemble
from tenuto_features.speech import environment
from tenuto_features.speech.transcriber import Transcriber, UnavailableError, WorkerDiedError
from tenuto_serving import job_files

POLL_SECONDS = 0.2
IDLE_SECONDS = 900  # after which WhisperX gives its memory back
RETRY_SECONDS = 30
MAX_ATTEMPTS = 3


def turns(workspace: Workspace) -> Iterator[None]:
    """A job that is `transcribing`, and that no copy of this service has taken, was left by a crash."""
    jobs = Jobs(workspace, open_ledger(workspace))
    if not environment.is_installed():
        environment.install()
    with jobs.ledger.begin() as connection:
        beat(connection, "transcriber")
    process.yield_the_cpu()  # WhisperX inherits this
    with Transcriber.of(workspace) as transcriber:
        worked = time.monotonic()
        while True:
            waiting = jobs.all_in(QUEUED, TRANSCRIBING)
            yield
            for job in waiting:
                with jobs.taken(job) as ours:
                    if ours:
                        work_on(jobs, ours, transcriber)
                        worked = time.monotonic()
                        break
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
        if jobs.move(job, SCORING):
            if not job.retain:
                job_files.delete_audio(folder)
        elif (now := jobs.find(job.id)) is None or now.state not in UNFINISHED:  # erased or expired meanwhile
            folder.remove()
    except WorkerDiedError:
        jobs.move(job, QUEUED)
    except UnavailableError as error:
        jobs.move(job, QUEUED, attempts=job.attempts, outcome={"waiting": str(error)})
        time.sleep(RETRY_SECONDS)
    except KeyboardInterrupt, OutageError:
        with suppress(OutageError):
            jobs.move(job, QUEUED, attempts=job.attempts)
        raise
    except TenutoError as error:
        jobs.fail(job, _without(names, str(error)))
    except Exception:
        traceback.print_exc()
        jobs.fail(job, "the transcriber failed; its log has the cause")
    return None


def _without(names: list[str], cause: str) -> str:
    """The ledger keeps the cause, and a file's name may be a person's."""
    for number, name in enumerate(names, 1):
        cause = cause.replace(name, f"audio file {number}")
    return cause
