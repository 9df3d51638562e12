"""Where retraining stands, for `tenuto status` and `/metrics`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict

from sqlalchemy import Connection, Engine

from tenuto_core.ledger.lessons import NEW, NOT_RETAINED, TRAINED, fates_of, take_stock
from tenuto_core.ledger.notes import keep_note, read_note
from tenuto_core.ledger.retrainings import Json, Run, latest_failures, latest_runs
from tenuto_core.prediction import MODELS
from tenuto_core.settings import Settings
from tenuto_core.times import iso
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.sources import TRAFFIC

CLOSED = "closed"  # a note of the models whose `sources` leave traffic out, since a scrape reads no settings


def count_labels(workspace: Workspace, ledger: Engine, meanwhile: Callable[[], None] = lambda: None) -> None:
    """Bring the counts up to date. It is safe beside the running scheduler."""
    closed = {model: not takes_traffic(workspace.settings, model) for model in MODELS}
    with ledger.begin() as connection:
        keep_note(connection, CLOSED, closed)
    for _ in take_stock(workspace, ledger):
        meanwhile()


def takes_traffic(settings: Settings, model: str) -> bool:
    return TRAFFIC in (getattr(settings, model).sources or [TRAFFIC])


def retraining_state(connection: Connection) -> Json:
    return {
        "last_run": next(map(described, latest_runs(connection)), None),
        "failed": bool(latest_failures(connection)),
        "models": {model: _labels(connection, model) for model in MODELS},
    }


def described(run: Run) -> Json:
    return asdict(run) | {"at": iso(run.at), "ended_at": run.ended_at and iso(run.ended_at)}


def _labels(connection: Connection, model: str) -> Json:
    fates: Counter[str] = fates_of(connection, model)
    if read_note(connection, CLOSED).get(model):
        fates["not_in_sources"] = fates.pop(NEW, 0)
    counts = {"new_labels": fates.pop(NEW, 0), "trained_on": fates.pop(TRAINED, 0)}
    return counts | {"not_retained": fates.pop(NOT_RETAINED, 0), "left_out": dict(+fates)}
