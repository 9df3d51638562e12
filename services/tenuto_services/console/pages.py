"""What every page shares: its templates, its headers, its errors, and the refusal of forms from other sites."""

import json
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException

from tenuto_core.scale import Scale
from tenuto_core.times import iso
from tenuto_services.console.plots import Plot
from tenuto_serving.guard import CONSOLE
from tenuto_serving.problems import problem_for

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            try:
                if request.method != "GET" and _is_cross_site(request):
                    raise HTTPException(403, "This form was sent from another site, so it was ignored.")
                response = await handle(request)
            except Exception as error:
                response = await _failed(request, error)
            response.headers.update(HEADERS)
            return response

        return handler


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    page = templates().get_template(f"{template}.html").render(user=request.scope.get("user"), page=template, **values)
    return HTMLResponse(page, status)


def go_to(path: str) -> Response:
    return RedirectResponse(CONSOLE + path, 303)


async def fault_of(error: Exception) -> dict[str, Any]:
    """The problem document that the API would give."""
    document: dict[str, Any] = json.loads(bytes((await problem_for(None, error)).body))
    return document


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(str(__package__)), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"Plot": Plot, "scale_of": Scale.parse, "root": CONSOLE}
    environment.filters |= {"when": _when, "words": lambda name: name.replace("_", " "), "percent": _percent}
    return environment


async def _failed(request: Request, error: Exception) -> Response:
    fault = await fault_of(error)
    return go_to("/sign-in") if fault["status"] == 401 else render(request, "error", fault["status"], fault=fault)


def _is_cross_site(request: Request) -> bool:
    """Another port of this host gets the cookie too, so SameSite is not enough. Only browsers send these headers."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in request.headers and urlsplit(request.headers["origin"]).netloc != request.headers.get("host")


def _when(at: float | str) -> str:
    return (at if isinstance(at, str) else iso(at))[:16].replace("T", " ")


def _percent(share: float) -> str:
    """No chance is rounded to a certainty."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
