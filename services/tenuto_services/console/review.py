"""The pages of the review queue."""

import csv
import io
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import InputError
from tenuto_core.ledger.cases import add_views, latest_reviews
from tenuto_core.prediction import chance_of_positive
from tenuto_core.times import iso
from tenuto_services.console.access import needs
from tenuto_services.console.pages import fault_of, go_to, render
from tenuto_services.monitor.health import is_behind
from tenuto_serving import cases
from tenuto_serving.backend import Backend
from tenuto_serving.uploads import validated

MOST_EXPORTED = 5_000
COLUMNS = (
    *("prediction_id", "model", "version", "person", "interviewed_at", "reason", "predicted_score", "chance"),
    *("reviewed_at", "by", "verdict", "value", "note"),
)


def add_pages(router: APIRouter, backend: Backend) -> None:
    reviewer = needs(backend, "review")

    @router.get("/review", dependencies=reviewer)
    def queue(request: Request, selection: Annotated[cases.Selection, Query()]) -> Response:
        with backend.ledger.connect() as connection:
            behind = is_behind(connection)
        return render(request, "queue", selection=selection, behind=behind, **cases.queue(backend, selection))

    @router.get("/review/{id}", dependencies=reviewer)
    def view(request: Request, id: str) -> Response:
        return render(request, "case", case=cases.view(backend, id, request.user.name), fault=None, sent={})

    @router.post("/review/{id}", dependencies=reviewer)
    async def review(request: Request, id: str) -> Response:
        sent = {name: str(value) for name, value in (await request.form(max_files=0, max_fields=9)).items() if value}

        def write() -> None:
            with backend.ledger.begin() as connection:
                cases.review(connection, id, validated(cases.ReviewBody, sent), request.user.name)

        try:
            await run_in_threadpool(write)
        except (InputError, RequestValidationError) as error:
            case = await run_in_threadpool(cases.view, backend, id, request.user.name)
            return render(request, "case", 422, case=case, fault=await fault_of(error), sent=sent)
        return go_to("/review")

    @router.get("/reviews.csv", dependencies=reviewer)
    def export(request: Request) -> Response:
        """The latest reviews. Each counts as a view of its case."""
        with backend.ledger.begin() as connection:
            rows = latest_reviews(connection, MOST_EXPORTED)
            add_views(connection, {row.id for row in rows}, request.user.name)
        (writer := csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)).writerow(COLUMNS)
        for r in rows:
            numbers = r.answer.get("score"), chance_of_positive(r.answer) if r.status == "scored" else None
            case = r.id, r.model, r.version, r.person, iso(r.interviewed_at), r.reason, *numbers
            writer.writerow(map(_inert, (*case, iso(r.at), r.by, r.verdict, r.value, r.note)))
        download = {"Content-Disposition": 'attachment; filename="reviews.csv"'}
        return Response(text.getvalue().encode("utf-8-sig"), headers=download, media_type="text/csv")


def _inert(cell: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
