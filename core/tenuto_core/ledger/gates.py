"""The gate's runs, and the shadow pairs that it takes as evidence."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Engine, and_, select

from tenuto_core.ledger.outcomes import Outcome, outcomes
from tenuto_core.ledger.tables import gates, predictions, shadow_answers

Json = dict[str, Any]


@dataclass(frozen=True)
class Shadowed:
    """The numbers that the champion and the shadow had for one interview, whether or not they were sure enough."""

    served: Json
    shadow: Json
    failed: bool
    input_hash: str
    person: str | None
    attributes: Json
    outcome: Outcome | None


def add_gate(ledger: Engine, report: Json) -> None:
    row = {key: report[key] for key in ("model", "version", "champion")}
    with ledger.begin() as connection:
        connection.execute(
            gates.insert(), {"at": time.time(), "cohort": report["cohort"]["id"], "report": report, **row}
        )


def gates_of(ledger: Engine, model: str) -> list[Json]:
    """Their reports, oldest first."""
    with ledger.connect() as connection:
        return list(connection.scalars(select(gates.c.report).where(gates.c.model == model).order_by(gates.c.number)))


def shadowed(ledger: Engine, model: str, version: int, champion: int) -> list[Shadowed]:
    """The champion's monitored answers that this version shadowed, oldest first."""
    served = and_(predictions.c.model == model, predictions.c.version == champion, predictions.c.monitored)
    query = (
        select(
            predictions,
            *shadow_answers.c["numbers", "input_hash"],
            (shadow_answers.c.status == "failed").label("failed"),
        )
        .join(shadow_answers)
        .where(served, shadow_answers.c.version == version)
        .order_by(predictions.c.number)
    )
    with ledger.connect() as connection:
        labelled = outcomes(connection, served)
        return [
            Shadowed(
                row.answer if row.status == "scored" else row.withheld,
                row.numbers,
                row.failed,
                row.input_hash,
                row.person,
                row.attributes,
                labelled.get(row.id),
            )
            for row in connection.execute(query)
        ]
