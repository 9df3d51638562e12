"""The ledger: one SQL database of answers, labels, jobs, keys and releases.

It holds no audio or embeddings, and no text but that of live interviews which have not ended.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Engine, create_engine, event, exc, inspect, text

from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace

T = TypeVar("T")
BATCH = 2_000  # rows to a statement or a transaction, so that serving never waits long
REVISION = "0001"  # the newest migration; knowing it saves importing Alembic in every command
WAIT_SECONDS = 30  # for another writer
DAMAGED = "the ledger cannot be read ({}): check the disk, or restore a backup"


def open_ledger(workspace: Workspace) -> Engine:
    """The workspace's ledger, made or migrated if need be."""
    url = URL.create("sqlite", database=str(workspace.private("ledger.db")))
    engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _make_durable)
    with workspace.lock("ledger", "the ledger is being migrated: try again", wait=120):
        with _unless_damaged():
            revision = _revision(engine)
        if revision != REVISION:
            _migrate(engine)
    return engine


def batches(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def check_ledger(ledger: Engine) -> None:
    """It reads every page."""
    with _unless_damaged(), ledger.connect() as connection:
        if (fault := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise TenutoError(DAMAGED.format(fault))


def scrub(ledger: Engine) -> bool:
    """Empty the write-ahead log, which still holds what was deleted, and say whether that worked.

    Writers wait meanwhile, so it gives up soon.
    """
    with ledger.connect() as connection:
        connection.exec_driver_sql("PRAGMA busy_timeout=100")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={WAIT_SECONDS * 1000}")


@contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except exc.DatabaseError as error:
        raise TenutoError(DAMAGED.format(error.orig)) from None


def _make_durable(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA secure_delete=ON")  # a live interview's words must not stay in free pages


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _migrate(engine: Engine) -> None:
    from alembic import command, config, util

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")  # SQLite's driver would otherwise commit each table as it is made
        settings.attributes["connection"] = connection
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise TenutoError(f"the ledger was written by a newer Tenuto ({error}): upgrade") from None
