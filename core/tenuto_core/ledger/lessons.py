"""Lessons: the monitored answers that have a label, each with what retraining has made of it.

They are kept up from the new rows alone, with running totals, so that neither a poll nor a scrape scans the ledger.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, exists, func, select

from tenuto_core.ledger import BATCH, batches, turn
from tenuto_core.ledger.notes import Json, read_note, write_note
from tenuto_core.ledger.outcomes import outcomes
from tenuto_core.ledger.tables import labels, lessons, live, predictions, shadow_answers
from tenuto_core.workspace import Workspace

NEW, TRAINED, NOT_RETAINED = "new", "trained", "not_retained"  # any other fate is a cause for leaving one out
READ, TOTALS = "read", "totals"  # notes


@dataclass(frozen=True)
class Lesson:
    number: int
    model: str
    score: int | None
    label: int
    scale: str
    interviewed_at: float
    labelled_at: float
    person: str | None
    attributes: Json
    retained: str | None
    signals: dict[str, float]
    numbers: Json  # of the answer, even if they were withheld


def take_stock(workspace: Workspace, ledger: Engine) -> Iterator[None]:
    """Read the answers and labels that are new, and yield after each batch."""
    while True:
        with writing(workspace, ledger) as connection:
            read = read_note(connection, READ)
            spans, ends = list[ColumnElement[bool]](), dict[str, int]()
            for table in (labels, predictions):
                done, last = read.get(table.name, 0), connection.scalar(select(func.max(table.c.number))) or 0
                ends[table.name] = min(last, done + BATCH)
                spans += [table.c.number.between(done + 1, ends[table.name])] if last > done else []
            # A live interview's last answers become monitored at its end, in rows that have been read already.
            going = sorted(name for latest in connection.scalars(select(live.c.latest)) for name in latest.values())
            touched = {*read.get("live", ())}.difference(going)
            touched.update(name for span in spans for name in outcomes(connection, span))
            if not spans and going == read.get("live", []):
                return
            for names in batches(sorted(touched)):
                _learn(connection, predictions.c.id.in_(names))
            write_note(connection, READ, ends | {"live": going})
        yield


def settle(workspace: Workspace, ledger: Engine, fates: Iterable[tuple[Lesson, str]], **notes: Json) -> None:
    """In one step with these notes. A lesson whose label was corrected meanwhile stays new."""
    with writing(workspace, ledger) as connection:
        moved = Counter[tuple[str, str]]()
        for lesson, fate in fates:
            same = lessons.update().filter_by(number=lesson.number, labelled_at=lesson.labelled_at, fate=NEW)
            if connection.execute(same.values(fate=fate)).rowcount:
                moved[lesson.model, NEW] -= 1
                moved[lesson.model, fate] += 1
        _add_to_totals(connection, moved)
        for name, note in notes.items():
            write_note(connection, name, note)


def uncount(connection: Connection, answers: ColumnElement[bool]) -> None:
    """Take these answers' lessons out of the totals, in the transaction of `writing` that deletes them."""
    query = select(lessons.c.model, lessons.c.fate, func.count()).join_from(lessons, predictions).where(answers)
    counted = connection.execute(query.group_by(lessons.c.model, lessons.c.fate))
    _add_to_totals(connection, {(model, fate): -count for model, fate, count in counted})


def fates_of(connection: Connection, model: str) -> Counter[str]:
    return Counter(read_note(connection, TOTALS).get(model, {}))


def new_lessons(connection: Connection, model: str) -> list[Lesson]:
    """In the order of their labels."""
    query = _lessons().where(lessons.c.fate == NEW, lessons.c.model == model)
    return _read(connection, query.order_by(lessons.c.labelled_at, lessons.c.number))


def latest_lessons(connection: Connection, model: str, version: int, most: int) -> list[Lesson]:
    """Newest first, whatever their fate."""
    query = _lessons().where(lessons.c.model == model, predictions.c.version == version)
    return _read(connection, query.order_by(lessons.c.number.desc()).limit(most))


def has_new(connection: Connection, model: str, least: int, since: float = 0, labelled_by: float = inf) -> bool:
    """Whether there are this many, of interviews that were held `since`."""
    query = select(lessons.c.number).filter_by(fate=NEW, model=model)
    query = query.where(lessons.c.interviewed_at >= since, lessons.c.labelled_at <= labelled_by)
    return connection.scalar(query.offset(least - 1).limit(1)) is not None


def last_answer(connection: Connection) -> int:
    return connection.scalar(select(func.max(predictions.c.number))) or 0


def labelled_pairs(connection: Connection, model: str, version: int, after: int) -> int:
    """The labelled answers, numbered above `after`, that this version shadowed."""
    theirs = exists().where(shadow_answers.c.prediction_id == predictions.c.id, shadow_answers.c.version == version)
    query = select(func.count()).select_from(lessons.join(predictions))
    return connection.scalar(query.where(lessons.c.number > after, lessons.c.model == model, theirs)) or 0


@contextmanager
def writing(workspace: Workspace, ledger: Engine) -> Iterator[Connection]:
    with turn(workspace, "lessons", "new labels are being counted: try again", wait=60), ledger.begin() as connection:
        yield connection


def _learn(connection: Connection, which: ColumnElement[bool]) -> None:
    """A label that is repeated changes nothing, and one that is corrected is new again."""
    found, moved, rows = outcomes(connection, which), Counter[tuple[str, str]](), []
    asked = predictions.c["number", "id", "model", "at", "interviewed_at", "retained"]
    answers = select(*asked, *lessons.c["fate", "score", "label", "scale"])
    for row in connection.execute(answers.outerjoin(lessons).where(which, predictions.c.monitored)).all():
        outcome = found.get(row.id)
        if outcome is None or (row.score, row.label, row.scale) == (outcome.score, outcome.label, outcome.scale):
            continue
        fate, at = NEW if row.retained else NOT_RETAINED, time.time() if row.fate else outcome.first_at
        moved[row.model, fate] += 1
        moved.subtract([(row.model, row.fate)] if row.fate else [])
        given = {"score": outcome.score, "label": outcome.label, "scale": outcome.scale, "labelled_at": max(at, row.at)}
        rows.append(
            {"number": row.number, "model": row.model, "fate": fate, "interviewed_at": row.interviewed_at} | given
        )
    if rows:
        connection.execute(lessons.delete().where(lessons.c.number.in_([row["number"] for row in rows])))
        connection.execute(lessons.insert(), rows)
        _add_to_totals(connection, moved)


def _add_to_totals(connection: Connection, moved: Mapping[tuple[str, str], int]) -> None:
    totals = read_note(connection, TOTALS)
    for (model, fate), change in moved.items():
        totals.setdefault(model, {})[fate] = totals.get(model, {}).get(fate, 0) + change
    write_note(connection, TOTALS, totals)


def _lessons() -> Select[*tuple[Any, ...]]:
    own = lessons.c["number", "model", "score", "label", "scale", "interviewed_at", "labelled_at"]
    answers = predictions.c["person", "attributes", "retained", "signals", "status", "answer", "withheld"]
    return select(*own, *answers).select_from(lessons.join(predictions))


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Lesson]:
    return [
        Lesson(*known, answer if status == "scored" else withheld)  # type: ignore[call-arg]
        for *known, status, answer, withheld in connection.execute(query)
    ]
