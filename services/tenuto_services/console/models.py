"""The page of versions, the gate's evidence and the champion's history."""

from typing import Any

from fastapi import APIRouter, Request, Response

from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.notes import LISTING, read_note
from tenuto_core.ledger.presence import is_present
from tenuto_core.ledger.releases import UNGATED, champion_of, moves, shadows_of
from tenuto_core.ledger.traffic import serving_now
from tenuto_core.prediction import MODELS
from tenuto_services.console.access import needs
from tenuto_services.console.pages import render
from tenuto_serving.backend import Backend

SHOWN = 20  # of each list, the latest


def add_pages(router: APIRouter, backend: Backend) -> None:
    def described(model: str) -> dict[str, Any]:
        with backend.ledger.connect() as connection:
            history, serving = moves(connection, model), serving_now(connection).get(model)
            champion, shadow = champion_of(connection, model), shadows_of(connection).get(model)
            mlflow = read_note(connection, LISTING) if is_present(backend.workspace, connection, "registry") else {}
        listing = mlflow.get(model, {})
        return {
            "link": f"{mlflow.get('url')}/#/models/{listing.get('name')}",
            "versions": listing.get("versions"),
            "roles": {
                "champion": champion,
                "serving": serving,
                "challenger": listing.get("challenger"),
                "shadow": shadow,
            },
            "gates": gates_of(backend.ledger, model)[::-1][:SHOWN],
            "history": history[::-1][:SHOWN],
        }

    @router.get("/models", dependencies=needs(backend))
    def models(request: Request) -> Response:
        return render(request, "models", models={model: described(model) for model in MODELS}, ungated=UNGATED)
