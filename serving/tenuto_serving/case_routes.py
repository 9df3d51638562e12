"""`/v1/cases`: the review queue."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from tenuto_core.ledger.replies import Json, commit_once
from tenuto_serving import cases
from tenuto_serving.backend import Backend
from tenuto_serving.idempotency import reply_once


def case_routes(backend: Backend) -> APIRouter:
    router, ledger = APIRouter(prefix="/cases"), backend.ledger

    @router.get("")
    def queue(selection: Annotated[cases.Selection, Query()]) -> Json:
        """Answers that await a review, newest first. For the next page, send `next` as `before`."""
        return cases.queue(backend, selection)

    @router.get("/{id}")
    def view(request: Request, id: str) -> Json:
        """By its `prediction_id`. Each view is logged."""
        return cases.view(backend, id, request.user.name)

    @router.post("/{id}/reviews")
    async def review(request: Request, id: str, body: cases.ReviewBody) -> Json:
        """Agree, override, or enter the questionnaire's score. Only the last is a label."""
        write = partial(cases.review, prediction_id=id, body=body, by=request.user.name)
        return await reply_once(ledger, request, lambda ticket: run_in_threadpool(commit_once, ledger, ticket, write))

    return router
