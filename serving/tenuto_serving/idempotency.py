"""`Idempotency-Key`: a request that is sent again gets its first reply, and is recorded once."""

import hashlib
import hmac
import json
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Header, Request
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from tenuto_core.ledger.replies import Json, Ticket, earlier_reply
from tenuto_serving.guard import bearer_key

HEADER = "Idempotency-Key"


async def idempotency_key(_: Annotated[str, Header(alias=HEADER, max_length=255)] = "") -> None:
    """A dependency that checks the header and documents it."""


async def reply_once(
    ledger: Engine, request: Request, act: Callable[[Ticket | None], Awaitable[Json]], form: FormData | None = None
) -> Json:
    """The earlier reply, or else that of `act`, which passes the ticket to `commit_once`."""
    if not (given := request.headers.get(HEADER)):
        return await act(None)
    content = await request.body() if form is None else await run_in_threadpool(_contents, form)
    # Keyed by the API key, which is not stored: callers do not share replies, and no text can be guessed from a hash.
    secret, line = bearer_key(request.headers).encode(), f"{request.method} {request.scope['path']} ".encode()
    ticket = Ticket(*(hmac.new(secret, part, "sha256").hexdigest() for part in (given.encode(), line + content)))
    return await run_in_threadpool(earlier_reply, ledger, ticket) or await act(ticket)


def _contents(form: FormData) -> bytes:
    """Without the boundary, which is new each time that an upload is sent."""
    return json.dumps([(name, _digest(value)) for name, value in form.multi_items()]).encode()


def _digest(value: UploadFile | str) -> str:
    if isinstance(value, str):
        return value
    digest: str = hashlib.file_digest(value.file, "sha256").hexdigest()  # type: ignore[call-overload]
    value.file.seek(0)
    return digest
