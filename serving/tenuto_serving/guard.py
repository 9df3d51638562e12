"""What happens around each keyed request: its key, rate and size are checked before it is parsed, and it is counted."""

import asyncio
import re
import time
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tenuto_core.ledger.keys import holder_of
from tenuto_serving.backend import Backend
from tenuto_serving.limits import Limits
from tenuto_serving.logs import log_event
from tenuto_serving.problems import problem_for
from tenuto_serving.uploads import is_upload

CONSOLE = "/console"  # its pages check a cookie for themselves, and share one key's limits
MAX_BODY_BYTES = 20_000_000
# Two hours of COVAREP are about 400 MB, and an hour of stereo WAV at 48 kHz is 700 MB.
MAX_UPLOAD_BYTES = {"/v1/risk": 600_000_000, CONSOLE: 600_000_000, "/v1/recordings": 1_000_000_000}
DOCS_FILES = "/docs/static"
OPEN_ROUTES = ("/", "/healthz", "/readyz", "/metrics", "/openapi.json", "/docs")


class Guard:
    """ASGI middleware. `needs` gives each route's scope; any other route that is not open needs some key."""

    def __init__(self, app: ASGIApp, backend: Backend, needs: Mapping[str, str]) -> None:
        self.app, self.backend, self.needs, self.limits = app, backend, needs, Limits(backend.settings)
        self.routes = {route: compile_path(route)[0] for route in needs}
        self.routes[CONSOLE] = re.compile(f"{CONSOLE}(/|$)")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_ROUTES or scope["path"].startswith(f"{DOCS_FILES}/"):
            if scope.get("path") == "/metrics" and self.backend.can_record:
                await self.backend.flush_tally()
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        route = next((route for route, pattern in self.routes.items() if pattern.match(scope["path"])), "other")

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                code, seconds = message["status"], time.perf_counter() - started
                self.backend.tally.add(route, code, seconds)
                log_event("request", path=route, code=code, seconds=round(seconds, 4))
            await send(message)

        try:
            with self.limits.admitted(await self._key(scope, route), route):
                await self.app(scope, self._limited(scope, receive, route), counting)
        except Exception as error:  # not raised on, since Serve would log its message
            await (await problem_for(None, error))(scope, receive, counting)

    async def _key(self, scope: Scope, route: str) -> str:
        """Its holder becomes the request's `user`."""
        if route == CONSOLE:
            return CONSOLE
        key = bearer_key(Headers(scope=scope))
        scope["user"] = await self.backend.look_up(holder_of, key)
        if not scope["user"]:
            detail = "send `Authorization: Bearer KEY`, with a key from `tenuto keys create`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if (needed := self.needs.get(route)) and not scope["user"].may(needed):
            raise HTTPException(403, f"this key lacks the scope `{needed}`")
        return key

    def _limited(self, scope: Scope, receive: Receive, route: str) -> Receive:
        """A JSON body must arrive in time. An upload may take longer, but not stall for that long."""
        upload, patience = is_upload(scope), self.backend.settings.timeout_seconds
        limit = MAX_UPLOAD_BYTES.get(route, MAX_BODY_BYTES) if upload else MAX_BODY_BYTES
        declared, received, deadline = Headers(scope=scope).get("content-length", ""), 0, time.monotonic() + patience

        async def limited() -> Message:
            nonlocal received
            if not declared.isdecimal() or float(declared) <= limit:
                try:
                    async with asyncio.timeout(patience if upload else deadline - time.monotonic()):
                        message = await receive()
                except TimeoutError:
                    raise HTTPException(408, f"body: it did not arrive within {patience:g} seconds") from None
                except Exception:  # Serve raises its own errors when a caller hangs up
                    raise ClientDisconnect from None
                if (received := received + len(message.get("body", b""))) <= limit:
                    return message
            raise HTTPException(413, f"body: the limit is {limit // 1_000_000} MB")

        return limited


def bearer_key(headers: Headers) -> str:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""
