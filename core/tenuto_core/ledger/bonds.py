"""Which storage and which MLflow store go with a ledger. Each bears a mark that the ledger keeps.

A mistyped or forgotten address would otherwise open an empty store: an erasure would miss the real one, and a clone's
own MLflow would be followed as if its champion had been moved there.
"""

import secrets
from collections.abc import Collection

from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import is_embedded, open_ledger
from tenuto_core.ledger.notes import Json, read_note, write_note
from tenuto_core.ledger.tables import notes
from tenuto_core.workspace import Workspace


def is_shared(workspace: Workspace, store: str) -> bool:
    """Otherwise it lies beside the ledger, and cannot be another's."""
    return bool(workspace.addresses.ledger or getattr(workspace.addresses, store))


def mark_for(workspace: Workspace, store: str) -> str:
    return str(_bond(workspace, store)["mark"])


def check_bond(workspace: Workspace, store: str, marks: Collection[str | None], fault: type[TenutoError]) -> None:
    """`marks` are on what the store holds. Once the ledger's has been seen, a store without it is refused."""
    bond, variable = _bond(workspace, store), VARIABLES[store]
    if any(mark != bond["mark"] for mark in marks):
        raise fault(
            f"the store at {variable} holds another workspace's, or another ledger's: check it and "
            f"{VARIABLES['ledger']}, or give this workspace a prefix and a `name` of its own"
        )
    if marks and not bond["seen"]:
        _bond(workspace, store, seen=True)
    if bond["seen"] and not marks and not workspace.addresses.filling:
        raise fault(
            f"{variable} is unset or is not the store that goes with this ledger: "
            f"correct it or, if that store is lost for good, run `tenuto move --lost {store}`"
        )


def forget_store(workspace: Workspace, store: str) -> None:
    _bond(workspace, store, seen=False)


def _bond(workspace: Workspace, store: str, **changes: bool) -> Json:
    ledger, name = open_ledger(workspace), f"bond {store}"
    with ledger.begin() as connection:
        if changes or not (bond := read_note(connection, name)):
            connection.execute(notes.update().filter_by(name=name).values(name=name))  # of two at once, one now waits
            bond = {"mark": secrets.token_hex(16), "seen": False} | read_note(connection, name) | changes
            write_note(connection, name, bond)
    if is_embedded(ledger):
        ledger.dispose()
    return bond
