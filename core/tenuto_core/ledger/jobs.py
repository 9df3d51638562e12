"""Recording jobs. The API queues one, the transcriber hears it, and the API scores what was heard.

The ledger holds a job's state and its answers. Its audio and its words are files, in a private folder of its own.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Engine, func, select

from tenuto_core.addresses import RECORDINGS, RETAINED
from tenuto_core.errors import BusyError
from tenuto_core.ledger import turn
from tenuto_core.ledger.tables import recordings
from tenuto_core.storage import Stored, stored
from tenuto_core.workspace import Workspace

QUEUED, TRANSCRIBING, SCORING, DONE, FAILED = STATES = ("queued", "transcribing", "scoring", "done", "failed")
UNFINISHED = (QUEUED, TRANSCRIBING, SCORING)
EXPIRY_HOURS = 72
ABANDONED_SECONDS = 3600  # since an upload that never became a job was written


@dataclass(frozen=True)
class Job:
    id: str
    at: float
    state: str
    retain: bool
    attempts: int
    outcome: dict[str, Any]


@dataclass(frozen=True)
class Jobs:
    workspace: Workspace
    ledger: Engine

    def folder(self, job_id: str) -> Stored:
        return stored(self.workspace, RECORDINGS) / job_id

    @contextmanager
    def taken(self, job: Job) -> Iterator[Job | None]:
        """The job as it now is, which no other process works on meanwhile; or None, if one does or has done."""
        with ExitStack() as stack:
            try:
                stack.enter_context(turn(self.workspace, f"recording-{job.id[:2]}", ""))  # so that its files are few
                now = self.find(job.id)
            except BusyError:
                now = None
            yield now if now and now.state == job.state else None

    def find(self, job_id: str) -> Job | None:
        with self.ledger.connect() as connection:
            row = connection.execute(recordings.select().where(recordings.c.id == job_id)).first()
        return Job(**row._mapping) if row else None

    def all_in(self, *states: str) -> list[Job]:
        """Oldest first."""
        query = recordings.select().where(recordings.c.state.in_(states)).order_by(recordings.c.at)
        with self.ledger.connect() as connection:
            return [Job(**row._mapping) for row in connection.execute(query)]

    def move(self, job: Job, state: str, **values: Any) -> bool:
        with self.ledger.begin() as connection:
            return move(connection, job, state, **values)

    def fail(self, job: Job, cause: str) -> None:
        if self.move(job, FAILED, outcome={"error": cause}):
            self.clear(job)

    def clear(self, job: Job) -> None:
        """Of a job that has ended: its folder is deleted, or moved to where retained inputs are."""
        if job.retain:
            self.folder(job.id).move_to(stored(self.workspace, RETAINED) / job.id)
        else:
            self.folder(job.id).remove()

    def tidy(self) -> None:
        """End the jobs that have expired, and clear what a killed process left behind."""
        for job in self.all_in(*UNFINISHED):
            if job.at < time.time() - EXPIRY_HOURS * 3600:
                self.fail(
                    job, f"it was not finished within {EXPIRY_HOURS} hours: see `tenuto status`, and send it again"
                )
        for name in self.folder("").names():
            if found := self.find(name):
                if found.state not in UNFINISHED:
                    self.clear(found)
            elif max(self.folder(name).written().values(), default=time.time()) < time.time() - ABANDONED_SECONDS:
                self.folder(name).remove()


def add_job(connection: Connection, job_id: str, retain: bool) -> None:
    """Once its folder is complete."""
    row = {"id": job_id, "at": time.time(), "state": QUEUED, "retain": retain, "attempts": 0, "outcome": {}}
    connection.execute(recordings.insert(), row)


def move(connection: Connection, job: Job, state: str, **values: Any) -> bool:
    """Whether it was still as `job` saw it. Of two that race to move one, only one does."""
    unchanged = recordings.update().where(recordings.c.id == job.id, recordings.c.state == job.state)
    return bool(connection.execute(unchanged.values(state=state, **values)).rowcount)


def count_jobs(connection: Connection) -> dict[str, int]:
    counts = connection.execute(select(recordings.c.state, func.count()).group_by(recordings.c.state))
    return dict.fromkeys(STATES, 0) | dict(counts.all())


def oldest_unfinished(connection: Connection) -> float | None:
    at: float | None = connection.scalar(select(func.min(recordings.c.at)).where(recordings.c.state.in_(UNFINISHED)))
    return at
