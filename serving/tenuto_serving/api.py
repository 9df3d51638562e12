"""The HTTP routes."""

import asyncio
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tenuto_core.errors import TenutoError
from tenuto_core.interview import Interview
from tenuto_core.ledger.jobs import Jobs
from tenuto_core.ledger.traffic import record_answer, record_label
from tenuto_core.workspace import Workspace
from tenuto_serving.bodies import InterviewBody, LabelBody, RiskBody, SeverityBody, UnretainedBody
from tenuto_serving.endpoint import Endpoint, versions_served
from tenuto_serving.guard import Guard
from tenuto_serving.job_scoring import scoring_jobs
from tenuto_serving.problems import problem_for
from tenuto_serving.recordings import recording_routes
from tenuto_serving.uploads import FILES, UploadRoute, form_schema, read_upload

MAX_READERS = 2  # uploads parsed at once, since frames take memory
SCOPES = {
    "/v1/severity": "predict",
    "/v1/risk": "predict",
    "/v1/recordings": "predict",
    "/v1/recordings/{id}": "predict",
    "/v1/labels": "label",
}


def build_api(
    workspace: Workspace, ledger: Engine, models: Mapping[str, Endpoint], routers: Sequence[APIRouter]
) -> FastAPI:
    jobs, scale = Jobs(workspace, ledger), workspace.settings.scale
    api = FastAPI(
        lifespan=lambda _: scoring_jobs(jobs, models),
        title="Tenuto",
        version=version("tenuto"),
        docs_url=None,  # these two pages load their scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        strict_content_type=False,
        exception_handlers=dict.fromkeys((RequestValidationError, HTTPException, TenutoError, Exception), problem_for),
    )
    api.add_middleware(Guard, ledger=ledger, needs=SCOPES)
    keyed = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])  # for the OpenAPI document

    readers = asyncio.Semaphore(MAX_READERS)

    async def answer(model: str, body: InterviewBody, interview: Interview) -> dict[str, Any]:
        number, prediction = await models[model].predict(interview, body.trajectory)
        return await run_in_threadpool(record_answer, ledger, model, number, prediction, body.context())

    async def upload(request: Request) -> dict[str, Any]:
        model = request.scope["path"].rpartition("/")[-1]
        async with request.form(max_files=4, max_fields=100) as form, readers:
            body, interview = await run_in_threadpool(read_upload, model, form)
        return await answer(model, body, interview)

    for model in FILES:
        keyed.add_api_route(
            f"/{model}", upload, methods=["POST"], include_in_schema=False, route_class_override=UploadRoute
        )

    @keyed.post("/severity", openapi_extra=form_schema(UnretainedBody, FILES["severity"]))
    async def severity(body: SeverityBody) -> dict[str, Any]:
        """A distribution over the questionnaire's scores, from the participant's words."""
        return await answer("severity", body, body.interview())

    @keyed.post("/risk", openapi_extra=form_schema(UnretainedBody, FILES["risk"]))
    async def risk(body: RiskBody) -> dict[str, Any]:
        """The probability of a positive label, from how the voice varies."""
        return await answer("risk", body, body.interview())

    @keyed.post("/labels")
    def labels(body: LabelBody) -> dict[str, str]:
        """The outcome of an interview. A later label corrects an earlier one."""
        record_label(ledger, body.outcome(), scale)
        return {"status": "recorded"}

    @api.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "alive"}

    @api.get("/readyz")
    async def readyz() -> dict[str, Any]:
        """Ready once a model can answer. Gives the version that each is serving."""
        return {"status": "ready", "models": await versions_served(models)}

    keyed.include_router(recording_routes(jobs, models))
    for router in (keyed, *routers):
        api.include_router(router)
    return api
