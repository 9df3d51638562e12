"""The ledger as a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc

from tenuto_core.errors import TenutoError

DAMAGED = "the ledger cannot be read ({}): check the disk, or restore a backup"


def engine_for(path: Path, wait: int) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": wait}, hide_parameters=True)
    event.listen(engine, "connect", _make_durable)
    return engine


def check_pages(ledger: Engine) -> None:
    with unless_damaged(), ledger.connect() as connection:
        if (fault := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise TenutoError(DAMAGED.format(fault))


def empty_log(ledger: Engine, wait: int) -> bool:
    """Whether the write-ahead log could be emptied. Writers wait meanwhile, so it gives up soon."""
    with ledger.connect() as connection:
        connection.exec_driver_sql("PRAGMA busy_timeout=100")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={wait * 1000}")


@contextmanager
def unless_damaged() -> Iterator[None]:
    try:
        yield
    except exc.DatabaseError as error:
        raise TenutoError(DAMAGED.format(error.orig)) from None


def _make_durable(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA secure_delete=ON")  # a live interview's words must not stay in free pages
