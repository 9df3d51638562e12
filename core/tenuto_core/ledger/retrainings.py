"""The scheduler's runs."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from tenuto_core.ledger.counts import put
from tenuto_core.ledger.tables import retrainings

Json = dict[str, Any]
RUNNING, FAILED, INTERRUPTED, NOTHING = "running", "failed", "interrupted", "nothing"
# A run has the first of these that any of its steps has.
OUTCOMES = (FAILED, INTERRUPTED, "promoted", "passed", "inconclusive", "rejected", "registered", NOTHING)


@dataclass(frozen=True)
class Run:
    number: int
    at: float
    ended_at: float | None
    attempts: int
    outcome: str
    steps: list[Json]  # one for each model that it dealt with


def latest_runs(connection: Connection, most: int = 1, but: tuple[str, ...] = ()) -> list[Run]:
    """Newest first, without those that had these outcomes."""
    query = retrainings.select().where(retrainings.c.outcome.not_in(but)).order_by(retrainings.c.number.desc())
    return [Run(**row._mapping) for row in connection.execute(query.limit(most))]


def unfinished_run(connection: Connection) -> Run | None:
    return next((run for run in latest_runs(connection) if run.outcome == RUNNING), None)


def latest_failures(connection: Connection, most: int = 1) -> list[Run]:
    """Those since the last run that came to an end without failing, newest first."""
    runs = latest_runs(connection, most, but=(RUNNING, INTERRUPTED))
    return runs[: next((i for i, run in enumerate(runs) if run.outcome != FAILED), most)]


def begin_run(connection: Connection, steps: list[Json]) -> int:
    """Gives its number, which is that of a killed run if there is one. Hold the scheduler's lock."""
    if killed := unfinished_run(connection):
        put(connection, retrainings, {"number": killed.number}, attempts=killed.attempts + 1, steps=steps)
        return killed.number
    row = {"at": time.time(), "attempts": 1, "outcome": RUNNING, "steps": steps}
    number: int = connection.execute(retrainings.insert().returning(retrainings.c.number), row).scalar_one()
    return number


def end_run(connection: Connection, number: int, steps: list[Json]) -> Run:
    outcome = min((step["outcome"] for step in steps), key=OUTCOMES.index, default=NOTHING)
    put(connection, retrainings, {"number": number}, ended_at=time.time(), outcome=outcome, steps=steps)
    return latest_runs(connection)[0]


def count_runs(connection: Connection) -> dict[str, int]:
    """Of those that have ended, by outcome."""
    query = select(retrainings.c.outcome, func.count()).where(retrainings.c.outcome != RUNNING)
    return dict.fromkeys(OUTCOMES, 0) | dict(connection.execute(query.group_by(retrainings.c.outcome)).all())
