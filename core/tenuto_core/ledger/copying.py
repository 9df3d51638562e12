"""A whole ledger, from either kind of database to either."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Table, func, select, text

from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import BATCH, is_embedded, tables
from tenuto_core.ledger.notes import IDENTITY, read_note, write_note
from tenuto_core.process import counted

IDLE = (tables.heartbeats, tables.notes, tables.requests)  # services write these with nothing to work on


def require_unused(connection: Connection) -> None:
    used = (table for table in tables.metadata.sorted_tables if table not in IDLE)
    if any(connection.execute(table.select().limit(1)).first() for table in used):
        raise TenutoError(
            f"the ledger at {VARIABLES['ledger']} is in use, and two cannot be merged: give an empty database"
        )


def copy_ledger(source: Engine, target: Engine) -> int:
    """As of one moment, in one transaction, and read back before the commit. Gives the number of rows."""
    snapshot = {} if is_embedded(source) else {"isolation_level": "REPEATABLE READ"}
    with source.connect().execution_options(**snapshot) as reading, target.begin() as writing:
        if is_embedded(source):
            reading.exec_driver_sql("BEGIN")
        name = {} if is_embedded(target) else {"name": read_note(writing, IDENTITY)["name"]}
        for table in IDLE:
            writing.execute(table.delete())
        require_unused(writing)
        every = tables.metadata.sorted_tables
        total = sum(_copy(reading, writing, table) for table in counted(every, len(every), "ledger: tables"))
        write_note(writing, IDENTITY, {"id": read_note(writing, IDENTITY)["id"], **name})
    return total


def _copy(reading: Connection, writing: Connection, table: Table) -> int:
    count = checksum = 0
    for rows in _batches(reading, table):
        writing.execute(table.insert(), [row._asdict() for row in rows])
        count, checksum = count + len(rows), checksum + _checksum(rows)
    if sum(map(_checksum, _batches(writing, table))) != checksum:
        raise TenutoError(f"the copy of the ledger's table {table.name} differs from it, so nothing was kept")
    if table.autoincrement_column is not None and (last := _last_number(reading, table)):
        _number_from(writing, table, last)
    return count


def _batches(connection: Connection, table: Table) -> Iterator[Sequence[Any]]:
    return connection.execute(table.select(), execution_options={"yield_per": BATCH}).partitions()


def _checksum(rows: Sequence[Any]) -> int:
    """Whatever their order."""
    return sum(int.from_bytes(hashlib.blake2b(repr(tuple(row)).encode(), digest_size=16).digest()) for row in rows)


def _last_number(connection: Connection, table: Table) -> int:
    """An erased row's too, since readers remember the last that they saw."""
    given = "SELECT pg_sequence_last_value(CAST(pg_get_serial_sequence(:name, 'number') AS regclass))"
    if is_embedded(connection.engine):
        given = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    queries = text(given).bindparams(name=table.name), select(func.max(table.c.number))
    return max(connection.scalar(query) or 0 for query in queries)


def _number_from(connection: Connection, table: Table, last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:name, 'number'), :last)"]
    if is_embedded(connection.engine):
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"name": table.name, "last": last})
