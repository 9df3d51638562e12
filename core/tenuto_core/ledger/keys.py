"""API keys. Only their hashes are stored, so a key is shown once."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Engine, select

from tenuto_core.errors import TenutoError
from tenuto_core.ledger.tables import keys, sign_ins
from tenuto_core.times import iso

ACTIVE = keys.c.revoked_at.is_(None)
SIGNED_IN_SECONDS = 8 * 3_600


@dataclass(frozen=True)
class Holder:
    """Of a key."""

    name: str
    scopes: list[str]

    def may(self, scope: str) -> bool:
        return scope in self.scopes or "admin" in self.scopes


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


def holder_of(ledger: Engine, key: str) -> Holder | None:
    """None if it is unknown or revoked."""
    return _holder(ledger, keys.c.digest == _digest(key))


def sign_in(ledger: Engine, key: str) -> str:
    """A token that stands for this key for a while, so that no browser keeps the key itself."""
    token, now = secrets.token_urlsafe(32), time.time()
    with ledger.begin() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.expires_at < now))
        row = {"digest": _digest(token), "key": _digest(key), "expires_at": now + SIGNED_IN_SECONDS}
        connection.execute(sign_ins.insert(), row)
    return token


def signed_in(ledger: Engine, token: str) -> Holder | None:
    current = select(sign_ins.c.key).where(sign_ins.c.digest == _digest(token), sign_ins.c.expires_at > time.time())
    return _holder(ledger, keys.c.digest.in_(current))


def sign_out(ledger: Engine, token: str) -> None:
    with ledger.begin() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.digest == _digest(token)))


def _holder(ledger: Engine, which: ColumnElement[bool]) -> Holder | None:
    with ledger.connect() as connection:
        row = connection.execute(select(keys.c.name, keys.c.scopes).where(which, ACTIVE)).first()
    return Holder(*row) if row else None


def _digest(key: str) -> str:
    """A key is 256 random bits, so a fast hash protects it as well as a slow one would."""
    return hashlib.sha256(key.encode()).hexdigest()
