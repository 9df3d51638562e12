"""What services remember, and tell each other, that is too small for a table."""

from typing import Any

from sqlalchemy import Connection, select

from tenuto_core.ledger.counts import put
from tenuto_core.ledger.tables import notes

Json = dict[str, Any]
IDENTITY = "identity"  # on a server, the `name` of its workspace
LISTING = "registry"  # MLflow's versions, so that the console needs neither its slow import nor its credentials


def read_note(connection: Connection, name: str) -> Json:
    return connection.scalar(select(notes.c.note).where(notes.c.name == name)) or {}


def write_note(connection: Connection, name: str, note: Json) -> None:
    put(connection, notes, {"name": name}, note=note)


def keep_note(connection: Connection, name: str, note: Json) -> None:
    """Write it only if it has changed, since answers wait for each write."""
    if read_note(connection, name) != note:
        write_note(connection, name, note)
