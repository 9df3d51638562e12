"""Errors as RFC 9457 problem documents. None repeats the text that was sent."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tenuto_core.answers import Problem
from tenuto_core.errors import InputError, NotReadyError, OutageError, listed
from tenuto_serving.logs import log_failure

RETRY_SOON = {"Retry-After": "2"}
FAILED = "the server failed; its log has the cause"
LEDGER_FAULTS = (OutageError, exc.OperationalError, exc.TimeoutError)  # it is locked, full or out of reach
NO_LEDGER = "the ledger cannot be used, and no answer is given without a record: try again"
NO_STORAGE = "the storage cannot be used: try again"
MEDIA_TYPE = "application/problem+json"
PROBLEMS: dict[int | str, dict[str, Any]] = {  # for the OpenAPI document
    "default": {"description": "A problem", "content": {MEDIA_TYPE: {"schema": TypeAdapter(Problem).json_schema()}}}
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(document, status, headers, media_type=MEDIA_TYPE)


async def problem_for(_: Request | None, error: Exception) -> JSONResponse:
    match error:
        case RequestValidationError(body=bytes()):
            return problem(415, "body: send JSON, with `Content-Type: application/json`, or a multipart upload")
        case RequestValidationError():
            faults = (f"{_field(fault)}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors())
            return problem(422, listed(faults))
        case InputError():
            return problem(422, str(error))
        case OutageError():  # its own message names the server
            log_failure("request failed", error, cause=str(error))
            return problem(503, NO_LEDGER if error.store == "ledger" else NO_STORAGE, RETRY_SOON)
        case NotReadyError():
            return problem(503, str(error), RETRY_SOON)
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case ClientDisconnect():
            return problem(400, "body: it was cut short")
    log_failure("request failed", error)
    if isinstance(error, LEDGER_FAULTS):
        return problem(503, NO_LEDGER, RETRY_SOON)
    return problem(500, FAILED)


def _field(fault: Mapping[str, tuple[str | int, ...] | str]) -> str:
    path = () if fault["type"] == "json_invalid" else fault["loc"][1:]
    return ".".join(str(part)[:40] for part in path).encode(errors="replace").decode() or "body"
