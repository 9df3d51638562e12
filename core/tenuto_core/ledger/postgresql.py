"""The ledger on a server, with SQLite's rule that there is one writer at a time.

A transaction waits for its turn at its first write. So rows are committed in the order of their numbers, which readers
that remember the last one rely on, and no two writers can deadlock or add the same key.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.engine import ExceptionContext

from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import BusyError, InputError, OutageError

ADVICE = f"check the server, and {VARIABLES['ledger']}"
KEY = "hashtextextended(concat(current_schema(), ' ', CAST(:name AS text)), 0)"
TRY_LOCK = text(f"SELECT pg_try_advisory_lock({KEY})")
UNLOCK = text(f"SELECT pg_advisory_unlock({KEY})")
# A writer whose machine freezes is cut off, or all others would wait for ever.
WRITERS_TURN = text(
    f"SELECT pg_advisory_xact_lock({KEY}), set_config('idle_in_transaction_session_timeout', '120s', true)"
).bindparams(name="writer")
# Either side notices within seconds that the other's machine has gone. The URL may set the client's otherwise.
CLIENT = {"connect_timeout": 2, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}
SERVER = {"tcp_keepalives_idle": 10, "tcp_keepalives_interval": 3, "tcp_keepalives_count": 3}


def engine_for(address: str, wait: int) -> Engine:
    url = make_url(address).set(drivername="postgresql+psycopg")
    options = {name: value for name, value in CLIENT.items() if name not in url.query}
    engine = create_engine(url, connect_args=options, hide_parameters=True, pool_pre_ping=True, pool_timeout=wait)
    event.listen(engine, "connect", partial(_set_up, SERVER | {"lock_timeout": wait * 1000}))
    event.listen(engine, "before_execute", _before_writing)
    event.listen(engine, "handle_error", _translate)
    return engine


@contextmanager
def locked(ledger: Engine, name: str, busy: str, wait: float) -> Iterator[None]:
    """The lock is its connection's, so it goes when its process does."""
    with ledger.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        deadline = time.monotonic() + wait
        while not connection.scalar(TRY_LOCK, {"name": name}):
            if time.monotonic() >= deadline:
                raise BusyError(busy)
            time.sleep(0.05)
        try:
            yield
        finally:
            try:
                connection.execute(UNLOCK, {"name": name})
            except OutageError:
                connection.invalidate()


def _set_up(settings: dict[str, int], connection: Any, _: object) -> None:
    connection.execute("; ".join(f"SET {name} = {value}" for name, value in settings.items()))
    connection.commit()


def _before_writing(connection: Connection, statement: Any, *_: object) -> None:
    transaction = connection.get_transaction()
    if getattr(statement, "is_dml", False) and not (transaction and connection.info.get("writing") is transaction):
        connection.execute(WRITERS_TURN)
        connection.info["writing"] = connection.get_transaction()


def _translate(context: ExceptionContext) -> None:
    """Only the server's first line is kept, since the rest may quote a row."""
    error, cause = context.sqlalchemy_exception, str(context.original_exception).partition("\n")[0]
    if isinstance(error, exc.DataError):
        raise InputError("a value cannot be stored: a number is too large, or a text holds the character NUL")
    if not context.is_pre_ping and (context.is_disconnect or _is_the_servers_fault(context)):
        raise OutageError("ledger", cause, ADVICE)


def _is_the_servers_fault(context: ExceptionContext) -> bool:
    """It is out of reach, full or busy, refuses this role, is a standby, or has lost a table."""
    state = getattr(context.original_exception, "sqlstate", None)
    refused = state in ("25006", "3F000", "42501", "42P01") or (
        context.connection is None and context.sqlalchemy_exception
    )
    return bool(refused) or isinstance(context.sqlalchemy_exception, exc.OperationalError)
