"""The ledger: one SQL database of answers, labels, jobs, keys and releases, in SQLite or in PostgreSQL.

It holds no audio or embeddings, and no text but that of live interviews which have not ended.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import Engine, inspect, text

from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import postgresql, sqlite
from tenuto_core.ledger.notes import IDENTITY, read_note, write_note
from tenuto_core.workspace import Workspace

BATCH = 2_000  # rows to a statement or a transaction, so that serving never waits long
REVISION = "0001"  # the newest migration; knowing it saves importing Alembic in every command
WAIT_SECONDS = 30  # for another writer
MIGRATING = "the ledger is being migrated: try again"


def open_ledger(workspace: Workspace) -> Engine:
    """The workspace's ledger, made or migrated if need be."""
    if url := workspace.addresses.ledger:
        return _shared(url, workspace.settings.name)
    engine = sqlite.engine_for(workspace.private("ledger.db"), WAIT_SECONDS)
    with workspace.lock("ledger", MIGRATING, wait=120):
        with sqlite.unless_damaged():
            revision = _revision(engine)
        if revision != REVISION:
            _migrate(engine)
    return engine


def is_embedded(ledger: Engine) -> bool:
    return ledger.dialect.name == "sqlite"


def turn(workspace: Workspace, name: str, busy: str, wait: float = 0) -> AbstractContextManager[None]:
    """As `Workspace.lock`, among all who use this ledger, on any machine."""
    if workspace.addresses.ledger:
        return _both_locks(workspace, name, busy, wait)
    return workspace.lock(name, busy, wait)


def batches[T](items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def scrub(ledger: Engine) -> bool:
    """Clear what was deleted from where it lingers, as far as a client can, and say whether that is done."""
    return not is_embedded(ledger) or sqlite.empty_log(ledger, WAIT_SECONDS)


@contextmanager
def _both_locks(workspace: Workspace, name: str, busy: str, wait: float) -> Iterator[None]:
    """The file's still holds on this machine if the database restarts, which lets its own go."""
    with workspace.lock(name, busy, wait), postgresql.locked(open_ledger(workspace), name, busy, wait):
        yield


@cache
def _shared(url: str, name: str) -> Engine:
    engine = postgresql.engine_for(url, WAIT_SECONDS)
    with postgresql.locked(engine, "ledger", MIGRATING, wait=120):
        if _revision(engine) != REVISION:
            _migrate(engine)
        with engine.begin() as connection:
            if not (identity := read_note(connection, IDENTITY)):
                write_note(connection, IDENTITY, {"name": name})
    if (owner := identity.get("name", name)) != name:
        raise TenutoError(
            f"the ledger at {VARIABLES['ledger']} is that of the workspace {owner}, and params.yaml says {name}: "
            "use that workspace's params.yaml, or a database of this one's own"
        )
    return engine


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
        if is_embedded(engine):
            connection.exec_driver_sql("BEGIN")  # SQLite's driver would otherwise commit each table as it is made
        settings.attributes["connection"] = connection
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise TenutoError(
                f"the ledger was written by a newer Tenuto, or the database is another program's ({error}): "
                "upgrade, or give it a database of its own"
            ) from None
