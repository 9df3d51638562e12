"""Which services are running now. Nothing is written, so one that is killed is at once seen to be gone."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, text

from tenuto_core.ledger import is_embedded
from tenuto_core.workspace import Workspace

CONNECTED = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = :name"
)


def name_connections(service: str) -> None:
    """Before this process, or a child of it, opens a ledger on a server."""
    os.environ["PGAPPNAME"] = f"tenuto-{service}"


@contextmanager
def present(workspace: Workspace, service: str) -> Iterator[None]:
    name_connections(service)
    with workspace.private(f"running-{service}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def runs_here(workspace: Workspace, service: str) -> bool:
    with workspace.private(f"running-{service}.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def is_present(workspace: Workspace, connection: Connection, service: str) -> bool:
    if is_embedded(connection.engine):
        return runs_here(workspace, service)
    return bool(connection.scalar(CONNECTED, {"name": f"tenuto-{service}"}))
