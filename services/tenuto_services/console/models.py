"""The page of versions, the gate's evidence and the champion's history."""

from typing import Any

import httpx
from fastapi import APIRouter, Request, Response

from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.releases import UNGATED, champion_of, moves, shadows_of
from tenuto_core.ledger.traffic import serving_now
from tenuto_core.prediction import MODELS
from tenuto_services.console.access import needs
from tenuto_services.console.pages import render
from tenuto_serving.backend import Backend

SHOWN = 20  # of each list, the latest
PATIENCE = 2  # seconds, for MLflow


def add_pages(router: APIRouter, backend: Backend, mlflow: str) -> None:
    registry = httpx.Client(base_url=f"{mlflow}/api/2.0/mlflow", timeout=PATIENCE, trust_env=False)

    def described(model: str) -> dict[str, Any]:
        name = f"{backend.workspace.settings.name}-{model}"
        with backend.ledger.connect() as connection:
            history, serving = moves(connection, model), serving_now(connection).get(model)
            champion, shadow = champion_of(connection, model), shadows_of(connection).get(model)
        versions, challenger = _registered(registry, name)
        return {
            "link": f"{mlflow}/#/models/{name}",
            "versions": versions,
            "roles": {"champion": champion, "serving": serving, "challenger": challenger, "shadow": shadow},
            "gates": gates_of(backend.ledger, model)[::-1][:SHOWN],
            "history": history[::-1][:SHOWN],
        }

    @router.get("/models", dependencies=needs(backend))
    def models(request: Request) -> Response:
        return render(request, "models", models={model: described(model) for model in MODELS}, ungated=UNGATED)


def _registered(registry: httpx.Client, name: str) -> tuple[list[dict[str, Any]] | None, int | None]:
    """Its versions, or None if MLflow is down, and its challenger. Over HTTP, since importing MLflow takes seconds."""
    try:
        query: dict[str, Any] = {"filter": f"name='{name}'", "order_by": "version_number DESC", "max_results": SHOWN}
        versions = registry.get("/model-versions/search", params=query).raise_for_status().json()
        alias = registry.get("/registered-models/alias", params={"name": name, "alias": "challenger"})
    except httpx.HTTPError:
        return None, None
    challenger = int(alias.json()["model_version"]["version"]) if alias.is_success else None
    return versions.get("model_versions", []), challenger
