"""What happens around each keyed request: its key and size are checked before it is parsed, and it is counted."""

import time
from collections.abc import Mapping

from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tenuto_core.ledger.keys import scopes_of
from tenuto_core.ledger.traffic import record_request
from tenuto_serving.problems import problem
from tenuto_serving.uploads import is_upload

MAX_BODY_BYTES = 20_000_000
# Two hours of COVAREP are about 400 MB, and an hour of stereo WAV at 48 kHz is 700 MB.
MAX_UPLOAD_BYTES = {"/v1/risk": 600_000_000, "/v1/recordings": 1_000_000_000}
OPEN_ROUTES = ("/healthz", "/readyz", "/metrics", "/openapi.json")


class Guard:
    """ASGI middleware. `needs` gives each route's scope; any other route that is not open needs some key."""

    def __init__(self, app: ASGIApp, ledger: Engine, needs: Mapping[str, str]) -> None:
        self.app, self.ledger, self.needs = app, ledger, needs
        self.routes = {route: compile_path(route)[0] for route in needs}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_ROUTES:
            return await self.app(scope, receive, send)
        started, received, counted = time.perf_counter(), 0, False
        route = next((route for route, pattern in self.routes.items() if pattern.match(scope["path"])), "other")
        limit = MAX_UPLOAD_BYTES.get(route, MAX_BODY_BYTES) if is_upload(scope) else MAX_BODY_BYTES
        declared = Headers(scope=scope).get("content-length", "")

        async def count(code: int) -> None:
            nonlocal counted
            if not counted:
                counted = True
                await run_in_threadpool(record_request, self.ledger, route, code, time.perf_counter() - started)

        async def limited() -> Message:
            nonlocal received
            if not declared.isdecimal() or float(declared) <= limit:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= limit:
                    return message
            raise HTTPException(413, f"body: the limit is {limit // 1_000_000} MB")

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                await count(message["status"])
            await send(message)

        try:
            await (await self._refusal(scope, route) or self.app)(scope, limited, counting)
        except Exception:
            await count(500)
            raise

    async def _refusal(self, scope: Scope, route: str) -> ASGIApp | None:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        granted = await run_in_threadpool(scopes_of, self.ledger, key.strip()) if scheme.lower() == "bearer" else []
        if not granted:
            detail = "send `Authorization: Bearer KEY`, with a key from `tenuto keys create`"
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        needed = self.needs.get(route)
        if needed and not {needed, "admin"}.intersection(granted):
            return problem(403, f"this key lacks the scope `{needed}`")
        return None
