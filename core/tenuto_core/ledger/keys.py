"""API keys. Only their hashes are stored, so a key is shown once."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Engine, select

from tenuto_core.errors import TenutoError
from tenuto_core.ledger.tables import keys
from tenuto_core.times import iso

ACTIVE = keys.c.revoked_at.is_(None)


def create_key(ledger: Engine, name: str, scopes: Iterable[str]) -> str:
    if not name.strip() or not name.isprintable():
        raise TenutoError("a key needs a name that can be printed")
    key = f"tenuto_{secrets.token_urlsafe(32)}"
    with ledger.begin() as connection:
        if connection.scalar(select(keys.c.name).where(keys.c.name == name, ACTIVE)):
            raise TenutoError(f"a key is already named {name!r}: revoke it, or choose another name")
        connection.execute(
            keys.insert().values(digest=_digest(key), name=name, scopes=sorted(set(scopes)), created_at=time.time())
        )
    return key


def revoke_key(ledger: Engine, name: str) -> None:
    with ledger.begin() as connection:
        if not connection.execute(
            keys.update().where(keys.c.name == name, ACTIVE).values(revoked_at=time.time())
        ).rowcount:
            raise TenutoError(f"no active key is named {name!r}: see `tenuto keys list`")


def list_keys(ledger: Engine) -> list[dict[str, Any]]:
    with ledger.connect() as connection:
        return [
            {
                "name": row.name,
                "scopes": row.scopes,
                "created_at": iso(row.created_at),
                "revoked": row.revoked_at is not None,
            }
            for row in connection.execute(keys.select().order_by(keys.c.created_at))
        ]


def scopes_of(ledger: Engine, key: str) -> list[str]:
    """What this key may do: nothing, if it is unknown or revoked."""
    with ledger.connect() as connection:
        return list(connection.scalar(select(keys.c.scopes).where(keys.c.digest == _digest(key), ACTIVE)) or ())


def _digest(key: str) -> str:
    """A key is 256 random bits, so a fast hash protects it as well as a slow one would."""
    return hashlib.sha256(key.encode()).hexdigest()
