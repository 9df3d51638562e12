"""Which version is to answer and which to shadow it. Replicas read this, so that they need nothing of MLflow."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, Engine, select

from tenuto_core.ledger.counts import count
from tenuto_core.ledger.tables import predictions, releases, shadow_answers, shadows
from tenuto_core.prediction import Prediction

Action = Literal["promote", "override", "rollback", "outside"]  # the last is a move that was made in MLflow
UNGATED = ("override", "outside")


@dataclass(frozen=True)
class Move:
    """Of the alias `champion`."""

    model: str
    action: Action
    version: int | None  # none if the alias was removed
    previous: int | None
    by: str
    reason: str | None = None
    evidence: dict[str, Any] = field(default_factory=dict)
    at: float = field(default_factory=time.time)
    aliased: bool = True


def add_move(ledger: Engine, move: Move) -> None:
    """A version that becomes the champion is no longer its shadow."""
    with ledger.begin() as connection:
        connection.execute(releases.insert(), asdict(move))
        connection.execute(shadows.delete().where(shadows.c.model == move.model, shadows.c.version == move.version))


def mark_aliased(ledger: Engine, model: str) -> None:
    with ledger.begin() as connection:
        connection.execute(releases.update().where(releases.c.model == model).values(aliased=True))


def doubt_aliases(ledger: Engine) -> None:
    """In a copy that was not made at one moment with MLflow's, so that the ledger's champions prevail."""
    with ledger.begin() as connection:
        connection.execute(releases.update().where(releases.c.version.is_not(None)).values(aliased=False))


def moves(connection: Connection, model: str) -> list[Move]:
    """Oldest first."""
    query = select(*releases.c[1:]).where(releases.c.model == model).order_by(releases.c.number)
    return [Move(**row._mapping) for row in connection.execute(query)]


def standing(history: list[Move]) -> list[Move]:
    """The moves that no rollback has undone. The last made today's champion."""
    kept: list[Move] = []
    for move in history:
        if move.action != "rollback":
            kept.append(move)
            continue
        kept = [earlier for earlier in kept if earlier.version != move.previous]
        while kept and kept[-1].version != move.version:
            kept.pop()
    return kept


def champion_of(connection: Connection, model: str) -> int | None:
    query = select(releases.c.version).where(releases.c.model == model).order_by(releases.c.number.desc()).limit(1)
    version: int | None = connection.scalar(query)
    return version


def set_shadow(ledger: Engine, model: str, version: int | None) -> None:
    with ledger.begin() as connection:
        connection.execute(shadows.delete().where(shadows.c.model == model))
        if version:
            connection.execute(shadows.insert().values(model=model, version=version))


def shadows_of(connection: Connection) -> dict[str, int]:
    """By model."""
    return dict(connection.execute(select(shadows.c.model, shadows.c.version)).all())


def record_shadow(
    ledger: Engine, prediction_id: str, model: str, version: int, prediction: Prediction | None, input_hash: str
) -> None:
    """What a shadow made of the interview behind an answer. With no prediction, it failed or was too slow."""
    row = {"prediction_id": prediction_id, "model": model, "version": version, "status": "failed", "numbers": {}}
    if prediction:
        row |= {"status": prediction.status, "numbers": prediction.numbers}
    with ledger.begin() as connection:
        count(connection, "shadow", model, version, str(row["status"]))  # from here, an erase waits
        if connection.scalar(select(predictions.c.number).filter_by(id=prediction_id)):
            connection.execute(shadow_answers.insert(), row | {"input_hash": input_hash})
