"""The Ray Serve application: a deployment for each model and one for shadows, behind one for the API."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray
from ray import serve

from tenuto_core.prediction import MODELS
from tenuto_core.settings import Replicas, ServingSettings
from tenuto_core.workspace import Workspace
from tenuto_serving.api import SCOPES
from tenuto_serving.replicas import ApiReplica, ModelReplica, Routes, ShadowReplica

TIMEOUT_SECONDS = 600  # it includes the upload, and an hour of audio over a clinic's line takes minutes
SPARE_REQUESTS = 256  # beyond the routes' queues, so that it is the API that refuses, with a problem document
ON_DEMAND = {"min_replicas": 0, "max_replicas": 1, "initial_replicas": 0, "upscale_delay_s": 0}


def start(workspace: Workspace, host: str, port: int, routes: Sequence[Routes], logs: Path) -> None:
    """Deploy on the running Ray, and return once each champion is loaded. `routes` make further routers."""
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    to_files = {"logs_dir": str(logs), "log_level": "WARNING", "enable_access_log": False, "encoding": "JSON"}
    serve.start(
        http_options={"host": host, "port": port, "request_timeout_s": TIMEOUT_SECONDS}, logging_config=to_files
    )
    serve.run(application(workspace, routes), name="tenuto", logging_config=to_files)


def application(workspace: Workspace, routes: Sequence[Routes]) -> Any:
    """The API's queues bound all work. A model takes whatever it is sent, so `/readyz` never waits behind them."""
    settings = workspace.settings.serving
    most = settings.queue * len(SCOPES) + SPARE_REQUESTS

    def deployment(kind: Any, name: str, gpus: float = 0, **options: Any) -> Any:
        return serve.deployment(
            kind,
            name=name,
            ray_actor_options={"num_cpus": 0, "num_gpus": gpus},  # reserved cores would leave a small machine none
            max_ongoing_requests=most,
            health_check_period_s=2,
            graceful_shutdown_wait_loop_s=0.1,
            graceful_shutdown_timeout_s=10,
            **options,
        )

    cards = ray.cluster_resources().get("GPU", 0)
    gpus = {"severity": 1 / max(2, -(-settings.replicas.severity.max // cards))} if cards else {}
    models = {
        name: deployment(ModelReplica, name, gpus.get(name, 0), **_scaling(settings, name)).bind(workspace, name)
        for name in MODELS
    }
    shadow = deployment(ShadowReplica, "shadow", autoscaling_config=ON_DEMAND).bind(workspace)
    full: dict[str, Any] = {"max_queued_requests": most, "backpressure_config": {"retry_after_s": 2}}
    api = deployment(serve.ingress()(ApiReplica), "api", **full, **_scaling(settings, "api"))
    return api.bind(workspace, routes, shadow, **models)


def _scaling(settings: ServingSettings, name: str) -> dict[str, Any]:
    replicas: Replicas = getattr(settings.replicas, name)
    if replicas.min == replicas.max:
        return {"num_replicas": replicas.min}
    limits = {"min_replicas": replicas.min, "max_replicas": replicas.max}
    return {"autoscaling_config": limits | {"target_ongoing_requests": settings.replicas.target_requests}}
