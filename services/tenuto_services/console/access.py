"""Signing in with a key, and who may see which page."""

from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tenuto_core.ledger import keys
from tenuto_services.console.pages import go_to, render, templates
from tenuto_serving.backend import Backend
from tenuto_serving.guard import CONSOLE


def needs(backend: Backend, scope: str | None = None) -> list[Any]:
    """A page's dependencies. They run before its form is read, and make the key's holder the request's `user`."""

    def check(request: Request) -> None:
        request.scope["user"] = keys.signed_in(backend.ledger, request.cookies.get(_cookie(backend), ""))
        if not request.user:
            raise HTTPException(401)
        if scope and not request.user.may(scope):
            raise HTTPException(403, f"This page needs a key with the scope “{scope}”.")

    return [Depends(check)]


def add_pages(router: APIRouter, backend: Backend) -> None:
    """These come last, since they end with the page for any other path."""
    ledger, cookie = backend.ledger, _cookie(backend)

    @router.get("/style.css")
    def style() -> Response:
        return Response(templates().get_template("style.css").render(), media_type="text/css")

    @router.get("/sign-in")
    def ask(request: Request) -> Response:
        return render(request, "sign_in", refused=False)

    @router.post("/sign-in")
    async def sign_in(request: Request) -> Response:
        key = str((await request.form(max_files=0, max_fields=2)).get("key", "")).strip()
        if not await run_in_threadpool(keys.holder_of, ledger, key):
            return render(request, "sign_in", 403, refused=True)
        token, response = await run_in_threadpool(keys.sign_in, ledger, key), go_to("")
        secure = request.headers.get("origin", "").startswith("https:")  # a proxy may have ended the TLS
        response.set_cookie(cookie, token, path=CONSOLE, secure=secure, httponly=True, samesite="strict")
        return response

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        keys.sign_out(ledger, request.cookies.get(cookie, ""))
        (response := go_to("/sign-in")).delete_cookie(cookie, CONSOLE)
        return response

    @router.get("", dependencies=needs(backend))
    @router.get("/", dependencies=needs(backend))
    def home(request: Request) -> Response:
        return go_to("/review" if request.user.may("review") else "/models")

    @router.get("/{path:path}", dependencies=needs(backend))
    def missing() -> Response:
        raise HTTPException(404, "There is no such page.")


def _cookie(backend: Backend) -> str:
    """Browsers share cookies among a host's ports, where other workspaces may be."""
    return f"tenuto_{backend.workspace.settings.name.encode().hex()}"
