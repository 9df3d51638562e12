"""A person in the ledger, and in the folders of the inputs that its rows name."""

import json
import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Engine, String, Table, cast, func, select

from tenuto_core.addresses import RECORDINGS, RETAINED
from tenuto_core.ledger import batches, lessons, tables
from tenuto_core.ledger.counts import put
from tenuto_core.ledger.tables import inbox, judged, labels, live, predictions, recordings, replies, watches
from tenuto_core.ledger.trained import Person
from tenuto_core.storage import stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_services.monitor.drift import Seen
from tenuto_services.monitor.reading import monitors_turn
from tenuto_services.monitor.watch import Calibration, load_watch, save_watch
from tenuto_serving.job_files import REQUEST

PLACES = (RECORDINGS, RETAINED)  # in the order in which a folder moves
FREE_TEXT = (tables.releases.c.reason, tables.monitor_actions.c.reason, tables.reviews.c.note)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Traffic:
    """What was sent of them to the endpoints, by id."""

    names: set[str] = field(default_factory=set)  # each spelling of `person`
    answers: set[str] = field(default_factory=set)
    labels: set[int] = field(default_factory=set)
    live: set[str] = field(default_factory=set)
    jobs: set[str] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)  # folders


def find_traffic(workspace: Workspace, connection: Connection, erased: Erased) -> Traffic:
    """What has no `person` is known by its ids. Those that turn out to be theirs are added to `erased`."""
    found, is_theirs = Traffic(), partial(erased.has_person, TRAFFIC)
    is_them = cache(is_theirs)

    def claim(person: str | None, *ids: str | None) -> bool:
        if not (is_them(person) if person else any(map(is_theirs, filter(None, ids)))):
            return False
        found.names.update([person] if person else [])
        for name in filter(None, ids):
            erased.add_person(TRAFFIC, name)
        return True

    for folder in (top / name for top in map(partial(stored, workspace), PLACES) for name in top.names()):
        person = None
        with suppress(OSError, ValueError):  # it is being written, or has just gone
            person = json.loads((folder / REQUEST).read_bytes())["body"].get("person")
        if claim(person, folder.name):
            found.inputs.add(folder.name)
    for name, request, latest in connection.execute(select(*live.c["id", "request", "latest"])):
        if claim(request.get("person"), name, *latest.values()):
            found.live.add(name)
    given = connection.execute(select(*labels.c["number", "person", "prediction_id"]))
    labelled = [(number, answer, bool(person and claim(person, answer))) for number, person, answer in given]
    for name, person, retained in connection.execute(select(*predictions.c["id", "person", "retained"])):
        if claim(person, retained, None if person else name):
            found.answers.add(name)
    found.labels.update(number for number, answer, named in labelled if named or answer in found.answers)
    for name, outcome in connection.execute(select(recordings.c.id, cast(recordings.c.outcome, String))):
        answers = UUID.findall(outcome)
        if is_theirs(name) or found.answers.intersection(answers):
            found.jobs.add(name)
            for each in (name, *answers):
                erased.add_person(TRAFFIC, each)
    return found


def trained_on_them(
    connection: Connection, is_theirs: Callable[[str, str], bool]
) -> dict[Person, set[tuple[str, int]]]:
    """Each model and version, by the name that it knew them by."""
    table = tables.trained_on
    people = connection.execute(select(table.c.source, table.c.person).distinct()).all()
    versions = select(table.c.model, table.c.version)
    return {
        (source, name): set(map(tuple, connection.execute(versions.filter_by(source=source, person=name))))
        for source, name in people
        if is_theirs(source, name)
    }


def remove_traffic(workspace: Workspace, ledger: Engine, found: Traffic) -> None:
    """With whatever has come under their name since it was found."""
    with monitors_turn(workspace), lessons.writing(workspace, ledger) as connection:
        judged_before = _judged_counts(connection)
        _delete(connection, labels, labels.c.person.in_(found.names))  # from here, writers wait
        going = connection.execute(select(live.c.id, live.c.request))
        for ids in batches(sorted(found.live.union(name for name, sent in going if sent.get("person") in found.names))):
            _delete(connection, live, live.c.id.in_(ids))
        since = select(predictions.c.id).where(predictions.c.person.in_(found.names))
        answers, inputs, times = (
            {*found.answers, *connection.scalars(since)},
            {*found.inputs, *found.live},
            set[float](),
        )
        for ids in batches(sorted(answers)):
            for at, retained in connection.execute(select(*predictions.c["at", "retained"]).where(_answers(ids))):
                times.add(at)
                inputs.update([retained] if retained else [])
            lessons.uncount(connection, _answers(ids))
            _delete(connection, predictions, _answers(ids))
        for ids in batches(sorted(found.jobs)):
            _delete(connection, recordings, recordings.c.id.in_(ids))
        _forget_replies(connection, answers | found.live | found.jobs)
        _unwatch(workspace, connection, set(map(Seen.token, found.names)), times, judged_before)
        for name in inputs:  # before the commit, after which nothing would name them
            for place in PLACES:
                (stored(workspace, place) / name).remove()


def mark_versions(connection: Connection, erasure: str, trained: dict[Person, set[tuple[str, int]]]) -> None:
    """The mark takes the place of their name."""
    for (source, name), versions in trained.items():
        for model, version in versions:
            key = {"model": model, "version": version, "erasure": erasure}
            put(connection, tables.trained_on_erased, key, at=time.time())
        connection.execute(tables.trained_on.delete().filter_by(source=source, person=name))


def marked_versions(connection: Connection, erasure: str | None = None) -> set[tuple[str, int]]:
    query = select(*tables.trained_on_erased.c["model", "version"])
    return set(map(tuple, connection.execute(query.filter_by(erasure=erasure) if erasure else query)))


def redact(connection: Connection, without_names: Callable[[str], str]) -> None:
    """In what people wrote, and in the causes of failures, which may list ids."""

    def in_steps(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [step | {"cause": without_names(step["cause"])} if "cause" in step else step for step in steps]

    changes: dict[Column[Any], Callable[[Any], Any]] = dict.fromkeys(FREE_TEXT, without_names)
    for column, change in (changes | {tables.retrainings.c.steps: in_steps}).items():
        for number, old in connection.execute(select(column.table.c.number, column)).all():
            if old and (new := change(old)) != old:
                connection.execute(column.table.update().filter_by(number=number).values({column: new}))


def _delete(connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
    """With each row, of any table, that refers to these."""
    for other in tables.metadata.sorted_tables:
        for key in other.foreign_keys:
            if key.references(table):
                _delete(connection, other, key.parent.in_(select(key.column).where(which)))
    connection.execute(table.delete().where(which))


def _forget_replies(connection: Connection, ids: set[str]) -> None:
    told = connection.execute(select(replies.c.ticket, cast(replies.c.reply, String)))
    for tickets in batches([ticket for ticket, reply in told if ids.intersection(UUID.findall(reply))]):
        connection.execute(replies.delete().where(replies.c.ticket.in_(tickets)))


def _unwatch(
    workspace: Workspace, connection: Connection, tokens: set[int | None], times: set[float], before: dict[Any, int]
) -> None:
    """The monitor works out calibration again when it is told of a label, so it is told of one that is left."""
    after = _judged_counts(connection)
    for model, version in connection.execute(select(watches.c.model, watches.c.version)).all():
        watch = load_watch(connection, model, version)
        watch.drift.recent = [seen for seen in watch.drift.recent if seen.who not in tokens and seen.at not in times]
        if (model, version) in before and (model, version) not in after:
            watch.calibration, watch.returns.delay = Calibration(), {}
        elif before.get((model, version)) != after.get((model, version)):
            left = select(predictions.c.id).filter_by(model=model, version=version, status="scored").join(judged)
            entry = {"prediction_id": connection.scalar(left.limit(1)), "labelled": True, "at": time.time()}
            connection.execute(inbox.insert(), entry)
        save_watch(connection, watch, workspace.settings.monitor)


def _judged_counts(connection: Connection) -> dict[tuple[str, int], int]:
    query = select(judged.c.model, judged.c.version, func.count()).filter_by(status="scored")
    return {(model, version): count for model, version, count in connection.execute(query.group_by("model", "version"))}


def _answers(ids: Collection[str]) -> ColumnElement[bool]:
    return predictions.c.id.in_(ids)
