"""A pass of the monitor: from the ledger's inbox to each version's state, and to the review queue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, Row, select

from tenuto_core.ledger import BATCH, turn
from tenuto_core.ledger.cases import add_cases
from tenuto_core.ledger.inbox import unread_since
from tenuto_core.ledger.outcomes import outcomes
from tenuto_core.ledger.tables import inbox, judged, predictions
from tenuto_core.prediction import is_positive
from tenuto_core.settings import MonitorSettings
from tenuto_core.workspace import Workspace
from tenuto_services.monitor.calibration import WINDOW, Judged, measure
from tenuto_services.monitor.drift import Seen
from tenuto_services.monitor.health import Predicted
from tenuto_services.monitor.watch import Watch, budget_of, load_watch, save_watch

ENTRY = (
    inbox.c.number.label("entry"),
    inbox.c.labelled,
    *predictions.c["number", "id", "at", "model", "version", "status", "answer", "signals", "person", "interviewed_at"],
)


@contextmanager
def monitors_turn(workspace: Workspace) -> Iterator[None]:
    with turn(workspace, "monitor", "the monitor is busy reading the ledger: try again", wait=120):
        yield


def catch_up(workspace: Workspace, ledger: Engine) -> None:
    while read_batch(workspace, ledger):
        pass


def read_batch(workspace: Workspace, ledger: Engine, most: int = BATCH) -> bool:
    """Whether there may be more. Entries go in the transaction that saves their effect, so each counts once."""
    settings = workspace.settings.monitor
    with ledger.connect() as connection:
        if unread_since(connection) is None:
            return False
    with monitors_turn(workspace), ledger.begin() as connection:
        query = select(*ENTRY).select_from(inbox).join(predictions).order_by(inbox.c.number).limit(most)
        entries, by_version = connection.execute(query).all(), defaultdict(list)
        for entry in entries:
            by_version[entry.model, entry.version].append(entry)
        read = [_read(connection, load_watch(connection, *key), own, settings) for key, own in by_version.items()]
        for watch, rows in read:  # writing comes last, since requests wait from then until the commit
            if rows:
                connection.execute(judged.delete().where(judged.c.number.in_([row["number"] for row in rows])))
                connection.execute(judged.insert(), rows)
            save_watch(connection, watch, settings)
        add_cases(connection, [entry for entry in entries if not entry.labelled], workspace.settings.review)
        connection.execute(inbox.delete().where(inbox.c.number.in_([entry.entry for entry in entries])))
    return len(entries) == most


def _read(
    connection: Connection, watch: Watch, entries: Sequence[Row[Any]], settings: MonitorSettings
) -> tuple[Watch, list[dict[str, Any]]]:
    """The watch with these entries in it, and the rows of `judged` that they change."""
    answers = [entry for entry in entries if not entry.labelled]
    seen = [Seen(a.at, a.interviewed_at, Seen.token(a.person), a.status != "scored", a.signals) for a in answers]
    watch.drift.add(seen, budget_of(settings))
    _count(watch.returns.answers, answers)
    if not (relabelled := {entry.id: entry for entry in entries if entry.labelled}):
        return watch, []

    rows = []
    for name, outcome in (known := outcomes(connection, predictions.c.id.in_(relabelled))).items():
        entry = relabelled[name]
        measures = measure(watch.model, name, entry.answer, outcome) if entry.status == "scored" else {}
        row = {key: getattr(entry, key) for key in ("number", "model", "version", "status")}
        rows.append(row | {"label": outcome.number, "labelled_at": outcome.first_at, "measures": measures})
    before = set(connection.scalars(select(judged.c.number).where(judged.c.number.in_([r["number"] for r in rows]))))
    _count(watch.returns.labelled, [relabelled[name] for name in known if relabelled[name].number not in before])
    watch.judge(_window(connection, watch, [row for row in rows if row["measures"]]), settings)
    return watch, rows


def _window(connection: Connection, watch: Watch, changed: Sequence[dict[str, Any]]) -> list[Judged]:
    """The latest labelled answers, as they will be once `changed` is written."""
    stored = judged.select().filter_by(model=watch.model, version=watch.version, status="scored")
    found = connection.execute(stored.order_by(judged.c.number.desc()).limit(WINDOW)).mappings()
    rows: dict[int, Any] = {row["number"]: row for row in (*found, *changed)}
    query = select(*predictions.c["number", "interviewed_at", "person", "attributes"])
    latest = query.where(predictions.c.number.in_(sorted(rows)[-WINDOW:])).order_by(predictions.c.number)
    return [
        Judged(number, at, person, attributes, *(rows[number][key] for key in ("label", "labelled_at", "measures")))
        for number, at, person, attributes in connection.execute(latest)
    ]


def _count(counts: dict[Predicted, int], answers: Sequence[Row[Any]]) -> None:
    for each in answers:
        positive = is_positive(each.answer)
        kind: Predicted = "abstained" if each.status != "scored" else "positive" if positive else "negative"
        counts[kind] = counts.get(kind, 0) + 1
