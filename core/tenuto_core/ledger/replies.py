"""Doing a request's writes once, however often it is sent."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import IntegrityError

from tenuto_core.errors import InputError, OutageError
from tenuto_core.ledger.tables import replies

Json = dict[str, Any]
KEPT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Ticket:
    """Hashes of an `Idempotency-Key`, and of the request that bore it."""

    id: str
    fingerprint: str


def earlier_reply(ledger: Engine, ticket: Ticket | None) -> Json | None:
    if ticket is None:
        return None
    with ledger.connect() as connection:
        found = connection.execute(replies.select().where(replies.c.ticket == ticket.id)).first()
    if found and found.fingerprint != ticket.fingerprint:
        raise InputError("Idempotency-Key: it was used for a different request: make a new one for each")
    return found.reply if found else None


def commit_once(
    ledger: Engine, ticket: Ticket | None, write: Callable[[Connection], Json], undo: Callable[[], object] | None = None
) -> Json:
    """Commit what `write` does together with its reply. Of two that race, the second gets the first one's reply.

    `undo` is called if nothing is committed. A server that is lost during the commit may still have made it.
    """
    committing = False
    try:
        with ledger.begin() as connection:
            reply = write(connection)
            if ticket:
                row = {"ticket": ticket.id, "at": time.time(), "fingerprint": ticket.fingerprint, "reply": reply}
                connection.execute(replies.insert(), row)
            committing = True
    except Exception as error:
        if undo and not (committing and isinstance(error, OutageError)):
            undo()
        if isinstance(error, IntegrityError) and (first := earlier_reply(ledger, ticket)):
            return first
        raise
    return reply


def forget_old_replies(ledger: Engine) -> None:
    with ledger.begin() as connection:
        connection.execute(replies.delete().where(replies.c.at < time.time() - KEPT_SECONDS))
