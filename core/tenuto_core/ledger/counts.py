"""Running totals and signs of life, so that a scrape reads a few rows however large the ledger is."""

import time
from typing import Any, Literal

from sqlalchemy import Connection, Table, select

from tenuto_core.ledger.tables import counts, heartbeats

Kind = Literal["answer", "shadow", "label"]


def count(connection: Connection, kind: Kind, model: str, version: int, status: str, times: int = 1) -> None:
    add_to(connection, counts, {"kind": kind, "model": model, "version": version, "status": status}, total=times)


def totals(connection: Connection, kind: Kind) -> dict[tuple[str, int, str], int]:
    """By model, version and status."""
    rows = connection.execute(counts.select().where(counts.c.kind == kind))
    return {(row.model, row.version, row.status): row.total for row in rows}


def beat(connection: Connection, service: str) -> None:
    put(connection, heartbeats, {"service": service}, at=time.time())


def last_beat(connection: Connection, service: str) -> float:
    """0 if it has never run."""
    return connection.scalar(select(heartbeats.c.at).where(heartbeats.c.service == service)) or 0


def put(connection: Connection, table: Table, key: dict[str, Any], **values: Any) -> None:
    """Update the row with this key, or add it."""
    if not connection.execute(table.update().filter_by(**key).values(values)).rowcount:
        connection.execute(table.insert(), key | values)


def add_to(connection: Connection, table: Table, key: dict[str, Any], **amounts: float) -> None:
    """Add to these columns of the row with this key, or begin it."""
    more = {name: table.c[name] + amount for name, amount in amounts.items()}
    if not connection.execute(table.update().filter_by(**key).values(more)).rowcount:
        connection.execute(table.insert(), key | amounts)
