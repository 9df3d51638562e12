"""`/v1/live`: an interview is sent as it is spoken, and each update gets the answers for all of it so far."""

import asyncio
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tenuto_core.answers import LiveAnswers, LiveStarted
from tenuto_core.errors import InputError, NotReadyError
from tenuto_core.interview import Interview, check_length
from tenuto_core.ledger import live, scrub
from tenuto_core.ledger.live import Live, OvertakenError, Said
from tenuto_core.ledger.replies import Json, Ticket, commit_once, earlier_reply
from tenuto_core.times import iso
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.voice import channel_difference, channel_order
from tenuto_serving.backend import Backend, Result, add_answers, prediction_ids
from tenuto_serving.bodies import InterviewBody, UpdateBody
from tenuto_serving.endpoint import Pin, versions_served
from tenuto_serving.idempotency import reply_once


def live_routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/live")

    @router.post("", response_model=LiveStarted)
    async def start(request: Request, body: Annotated[InterviewBody | None, Body()] = None) -> Response:
        """Begin an interview. It stays on the versions that are being served now."""
        return JSONResponse(
            await reply_once(backend.ledger, request, partial(_start, backend, body or InterviewBody()))
        )

    @router.post("/{id}/utterances", response_model=LiveAnswers)
    async def update(request: Request, id: str, body: UpdateBody) -> Response:
        """Add what is new, and get both answers. An update that is refused adds nothing."""
        return JSONResponse(await reply_once(backend.ledger, request, partial(_update, backend, id, body.said())))

    @router.delete("/{id}")
    async def end(request: Request, id: str) -> dict[str, str]:
        """End it now. Its words are deleted unless it is retained, and its last answers are monitored."""

        async def act(ticket: Ticket | None) -> Json:
            while True:
                with suppress(OvertakenError):
                    return await _end(backend, await run_in_threadpool(_find, backend, id), ticket)
                if reply := await run_in_threadpool(earlier_reply, backend.ledger, ticket):
                    return reply

        return await reply_once(backend.ledger, request, act)

    return router


async def end_expired(backend: Backend) -> None:
    def expired() -> list[Live]:
        with backend.ledger.connect() as connection:
            return live.expired(connection)

    for each in await run_in_threadpool(expired):
        with suppress(OvertakenError):
            await _end(backend, each, None)


async def _start(backend: Backend, body: InterviewBody, ticket: Ticket | None) -> Json:
    body.interviewed_at = body.interviewed_at or datetime.now(UTC)
    versions, request = await versions_served(backend.models), body.model_dump(mode="json")
    new = Live(str(uuid.uuid4()), _expiry(backend), versions, request, backend.retains(body))

    def write(connection: Connection) -> Json:
        live.start(connection, new)
        if live.count_live(connection) > backend.settings.max_live:
            raise NotReadyError(f"{backend.settings.max_live} interviews are live: end one, or try again later")
        return {"id": new.id, "models": versions, "expires_at": iso(new.expires_at)}

    return await run_in_threadpool(commit_once, backend.ledger, ticket, write)


async def _update(backend: Backend, live_id: str, new: Said, ticket: Ticket | None) -> Json:
    """Of two updates at once, the second is scored again, after the first."""
    while True:
        with suppress(OvertakenError):
            return await _try_update(backend, live_id, new, ticket)
        if reply := await run_in_threadpool(earlier_reply, backend.ledger, ticket):
            return reply


async def _try_update(backend: Backend, live_id: str, new: Said, ticket: Ticket | None) -> Json:
    def read() -> tuple[Live, Said, InterviewBody, Interview]:
        state = _find(backend, live_id)
        before, body = _said(backend, state), InterviewBody.model_validate(state.request)
        addition = _in_order(new, before)
        return state, addition, body, _interview(body, before, addition)

    async def score(model: str, version: int | None) -> Result:
        if version is None:
            return f"no_champion: {model} was not being served when this interview began"
        return await backend.predict(model, interview, body.trajectory, Pin(live_id, version))

    def write(connection: Connection) -> Json:
        context, until = replace(body.context(), monitored=False), _expiry(backend)
        answers = add_answers(connection, results, context, live=True)
        live.extend(connection, state, addition, prediction_ids(answers), until)
        return {"id": live_id, **answers, "expires_at": iso(until)}

    state, addition, body, interview = await run_in_threadpool(read)
    scored = await asyncio.gather(*(score(*each) for each in state.versions.items()))
    results = dict(zip(state.versions, scored, strict=True))
    return await run_in_threadpool(commit_once, backend.ledger, ticket, write)


async def _end(backend: Backend, state: Live, ticket: Ticket | None) -> Json:
    body = InterviewBody.model_validate(state.request)
    interview = _interview(body, await run_in_threadpool(_said, backend, state))

    def write(connection: Connection) -> Json:
        live.end(connection, state)
        if state.retain and state.latest:  # only now, since whoever loses a race to end it must not touch the folder
            backend.retain(state.id, body, interview)
        return {"id": state.id, "state": "ended"}

    if state.retain:  # storage that is down must show now, and not while other writers wait
        await run_in_threadpool(lambda: backend.retained(state.id).exists())
    reply = await run_in_threadpool(commit_once, backend.ledger, ticket, write)
    await run_in_threadpool(scrub, backend.ledger)
    for model, prediction_id in state.latest.items() if body.monitored else ():
        backend.shadowing.offer(model, prediction_id, interview)
    return reply


def _find(backend: Backend, live_id: str) -> Live:
    with backend.ledger.connect() as connection:
        if found := live.find(connection, live_id):
            return found
    raise HTTPException(404, "id: no live interview has this id; it may have ended or expired")


def _said(backend: Backend, state: Live) -> Said:
    with backend.ledger.connect() as connection:
        return live.said_so_far(connection, state)


def _in_order(new: Said, before: Said) -> Said:
    """With its channels as the interview's first rows had them."""
    if not (new.acoustics and (first := before.acoustics)):
        return new
    if difference := channel_difference(new.acoustics.channels, first.channels):
        raise InputError(f"acoustics.channels: these differ from this interview's earlier ones ({difference})")
    if len({first.extractor, new.acoustics.extractor} - {None}) > 1:
        raise InputError("acoustics.extractor: it differs from this interview's earlier one")
    rows = new.acoustics.rows[:, channel_order(new.acoustics.channels, first.channels)]
    return replace(new, acoustics=replace(first, rows=rows, extractor=first.extractor or new.acoustics.extractor))


def _interview(body: InterviewBody, *parts: Said) -> Interview:
    check_length(said := [utterance for part in parts for utterance in part.utterances])
    voices = [part.acoustics for part in parts if part.acoustics]
    voice = replace(voices[-1], rows=np.concatenate([each.rows for each in voices])) if voices else None
    roles = with_roles(said, body.participant, body.interviewers, unfinished=True)
    return Interview(utterances=tuple(utterance for utterance in roles if utterance.text), acoustics=voice)


def _expiry(backend: Backend) -> float:
    return time.time() + 60 * backend.settings.live_minutes
