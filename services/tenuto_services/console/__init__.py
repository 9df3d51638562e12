"""The web console: pages that are made on the server, with no script, and nothing from outside."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse

from tenuto_services.console import access, models, monitoring, review, trying
from tenuto_services.console.pages import Page
from tenuto_serving.backend import Backend
from tenuto_serving.guard import CONSOLE


def console_routes(backend: Backend) -> APIRouter:
    pages, root = APIRouter(prefix=CONSOLE, route_class=Page), APIRouter(include_in_schema=False)
    for part in (models, monitoring, review, trying, access):
        part.add_pages(pages, backend)
    root.add_api_route("/", lambda: RedirectResponse(CONSOLE))
    root.include_router(pages)
    return root
