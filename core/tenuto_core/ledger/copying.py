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

COPIED = "copied"  # a note
IDLE = (tables.heartbeats, tables.notes, tables.requests)  # services write these with nothing to work on


def require_room(source: Engine, target: Engine) -> None:
    with source.connect() as reading, target.connect() as there:
        if not _is_copy(reading, there):
            _require_unused(there)


def copy_ledger(source: Engine, target: Engine) -> int:
    """As of one moment, in one transaction, and read back before the commit. Gives the number of rows."""
    snapshot = {} if is_embedded(source) else {"isolation_level": "REPEATABLE READ"}
    with source.connect().execution_options(**snapshot) as reading, target.begin() as writing:
        if is_embedded(source):
            reading.exec_driver_sql("BEGIN")
        if _is_copy(reading, writing):
            return 0
        identity, every = read_note(writing, IDENTITY), tables.metadata.sorted_tables
        for table in IDLE:
            writing.execute(table.delete())
        _require_unused(writing)
        copies = [_copy(reading, writing, table) for table in counted(every, len(every), "ledger: tables")]
        write_note(writing, IDENTITY, identity)
        write_note(writing, COPIED, {"checksum": sum(checksum for _, checksum in copies)})
    return sum(count for count, _ in copies)


def _is_copy(reading: Connection, there: Connection) -> bool:
    """As it is if a move was stopped just after its commit."""
    batches = (rows for table in tables.metadata.sorted_tables for rows in _batches(reading, table))
    return bool(copied := read_note(there, COPIED)) and copied["checksum"] == sum(map(_checksum, batches))


def _require_unused(connection: Connection) -> None:
    used = (table for table in tables.metadata.sorted_tables if table not in IDLE)
    if any(connection.execute(table.select().limit(1)).first() for table in used):
        raise TenutoError(f"the ledger at {VARIABLES['ledger']} is in use: give an empty database")


def _copy(reading: Connection, writing: Connection, table: Table) -> tuple[int, int]:
    count = checksum = 0
    for rows in _batches(reading, table):
        writing.execute(table.insert(), [row._asdict() for row in rows])
        count, checksum = count + len(rows), checksum + _checksum(rows)
    if sum(map(_checksum, _batches(writing, table))) != checksum:
        raise TenutoError(f"the copy of the ledger's table {table.name} differs from it, so nothing was kept")
    if table.autoincrement_column is not None and (last := _last_number(reading, table)):
        _number_from(writing, table, last)
    return count, checksum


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
