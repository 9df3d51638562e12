"""The page of drift, calibration and alarms, week by week."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection, select

from tenuto_core.ledger.tables import served
from tenuto_core.prediction import MODELS
from tenuto_core.reference import SIGNALS
from tenuto_services.console.access import needs
from tenuto_services.console.pages import render
from tenuto_services.monitor.actions import actions_of
from tenuto_services.monitor.health import is_silent
from tenuto_services.monitor.watch import load_watch
from tenuto_services.monitor.weeks import as_points
from tenuto_serving.backend import Backend

SHOWN = 20  # of versions and of actions, the latest


def add_pages(router: APIRouter, backend: Backend) -> None:
    def described(connection: Connection, model: str, asked: int | None) -> dict[str, Any] | None:
        query = select(served.c.version, served.c.live).filter_by(model=model).order_by(served.c.version.desc())
        if not (versions := dict(connection.execute(query).all())):
            return None
        version = asked if asked is not None and asked in versions else max(versions, key=versions.__getitem__)
        watch = load_watch(connection, model, version)
        return {
            "versions": list(versions)[:SHOWN],
            "live": versions[version],
            "health": watch.health(backend.workspace.settings.monitor),
            "drift": as_points(watch.drift.weeks),
            "calibration": as_points(watch.calibration.weeks),
            "actions": actions_of(connection, model)[::-1][:SHOWN],
        }

    @router.get("/monitoring", dependencies=needs(backend, "review"))
    def monitoring(request: Request, severity: int | None = None, risk: int | None = None) -> Response:
        """Of the versions that are being served, or of these. A week's figure may be one patient's."""
        with backend.ledger.connect() as connection:
            models = {m: described(connection, m, asked) for m, asked in zip(MODELS, (severity, risk), strict=True)}
            silent = is_silent(connection, "monitor")
        return render(request, "monitoring", models=models, silent=silent, signals=SIGNALS)
