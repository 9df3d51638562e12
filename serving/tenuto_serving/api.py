"""The HTTP routes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from sqlalchemy import Connection, Engine
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tenuto_core.answers import Abstained, Readiness, Risk, Severity
from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.ledger.jobs import Jobs
from tenuto_core.ledger.labels import add_label
from tenuto_core.ledger.replies import Json, Ticket, commit_once
from tenuto_core.ledger.traffic import serving_now
from tenuto_serving.backend import Backend
from tenuto_serving.bodies import InterviewBody, LabelBody, RiskBody, SeverityBody
from tenuto_serving.case_routes import case_routes
from tenuto_serving.chores import doing_chores
from tenuto_serving.endpoint import versions_served
from tenuto_serving.guard import DOCS_FILES, Guard
from tenuto_serving.idempotency import idempotency_key, reply_once
from tenuto_serving.live import live_routes
from tenuto_serving.problems import LEDGER_FAULTS, NO_LEDGER, PROBLEMS, problem_for
from tenuto_serving.recordings import recording_routes
from tenuto_serving.uploads import FILES, MAX_READERS, UploadRoute, form_schema, read_upload

SCOPES = {
    "/v1/severity": "predict",
    "/v1/risk": "predict",
    "/v1/live": "predict",
    "/v1/live/{id}": "predict",
    "/v1/live/{id}/utterances": "predict",
    "/v1/recordings": "predict",
    "/v1/recordings/{id}": "predict",
    "/v1/labels": "label",
    "/v1/cases": "review",
    "/v1/cases/{id}": "review",
    "/v1/cases/{id}/reviews": "review",
}


def build_api(backend: Backend, routers: Sequence[APIRouter]) -> FastAPI:
    jobs = Jobs(backend.workspace, backend.ledger)
    api: FastAPI = FastAPIOffline(  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        static_url=DOCS_FILES,
        lifespan=lambda _: doing_chores(backend, jobs),
        title="Tenuto",
        description="Decision support. It does not diagnose, and it does not assess suicide risk.",
        version=version("tenuto"),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        strict_content_type=False,
        exception_handlers=dict.fromkeys((RequestValidationError, HTTPException, TenutoError, Exception), problem_for),
    )
    api.add_middleware(Guard, backend=backend, needs=SCOPES)
    keyed = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(idempotency_key)])
    for router in (
        _answer_routes(backend),
        live_routes(backend),
        recording_routes(backend, jobs),
        case_routes(backend),
    ):
        keyed.include_router(router, responses=PROBLEMS)
    for router in (keyed, _health_routes(backend), *routers):
        api.include_router(router)
    return api


def _answer_routes(backend: Backend) -> APIRouter:
    router, ledger, readers = APIRouter(), backend.ledger, asyncio.Semaphore(MAX_READERS)

    async def answer(model: str, request: Request, body: SeverityBody | RiskBody) -> Response:
        return JSONResponse(await reply_once(ledger, request, partial(backend.answer, model, body, body.interview())))

    async def upload(request: Request) -> Response:
        model = request.scope["path"].rpartition("/")[-1]

        async def act(ticket: Ticket | None) -> Json:
            async with readers:
                body, interview = await run_in_threadpool(read_upload, model, form)
            return await backend.answer(model, body, interview, ticket)

        async with request.form(max_files=4, max_fields=100) as form:
            return JSONResponse(await reply_once(ledger, request, act, form))

    for model in FILES:
        router.add_api_route(
            f"/{model}", upload, methods=["POST"], include_in_schema=False, route_class_override=UploadRoute
        )

    @router.post(
        "/severity", response_model=Severity | Abstained, openapi_extra=form_schema(InterviewBody, FILES["severity"])
    )
    async def severity(request: Request, body: SeverityBody) -> Response:
        """A distribution over the questionnaire's scores, from the participant's words."""
        return await answer("severity", request, body)

    @router.post("/risk", response_model=Risk | Abstained, openapi_extra=form_schema(InterviewBody, FILES["risk"]))
    async def risk(request: Request, body: RiskBody) -> Response:
        """The probability of a positive label, from how the voice varies."""
        return await answer("risk", request, body)

    @router.post("/labels")
    async def labels(request: Request, body: LabelBody) -> dict[str, str]:
        """The outcome of an interview. A later label corrects an earlier one."""

        def write(connection: Connection) -> Json:
            add_label(connection, body.outcome(), backend.workspace.settings.scale)
            return {"status": "recorded"}

        return await reply_once(ledger, request, lambda ticket: run_in_threadpool(commit_once, ledger, ticket, write))

    return router


def _health_routes(backend: Backend) -> APIRouter:
    router = APIRouter()

    def expected(ledger: Engine) -> dict[str, int]:
        with suppress(*LEDGER_FAULTS), ledger.connect() as connection:
            if backend.can_record:
                return serving_now(connection)
        raise NotReadyError(NO_LEDGER)

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "alive"}

    @router.get("/readyz", responses=PROBLEMS)
    async def readyz() -> Readiness:
        """Ready while the ledger works, some model can answer, and none that could has stopped."""
        versions = await versions_served(backend.models)
        for model in await backend.look_up(expected):
            if not versions[model]:
                raise NotReadyError(f"{model} has a champion, but no version of it would load: see the server's log")
        return {"status": "ready", "models": versions}

    return router
