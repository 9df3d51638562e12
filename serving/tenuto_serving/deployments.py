"""The Ray Serve application: a deployment for each model and one for shadows, behind one for the API."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray import serve

from tenuto_core.prediction import MODELS
from tenuto_core.settings import Replicas, ServingSettings
from tenuto_core.workspace import Workspace
from tenuto_serving.api import SCOPES
from tenuto_serving.options import LOGGING, http_options
from tenuto_serving.replicas import ApiReplica, ModelReplica, Opener, Routes, ShadowReplica

SPARE_REQUESTS = 256  # beyond the routes' queues, so that it is the API that refuses, with a problem document
ON_DEMAND = {"min_replicas": 0, "max_replicas": 1, "initial_replicas": 0, "upscale_delay_s": 0}


def start(workspace: Workspace, host: str, port: int, routes: Sequence[Routes], logs: Path) -> None:
    """Deploy on the running Ray, and return once each champion is loaded. `routes` make further routers."""
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    to_files = {"logs_dir": str(logs), **LOGGING}
    serve.start(http_options=http_options(host, port), logging_config=to_files)
    serve.run(
        application(lambda: workspace, workspace.settings.serving, routes), name="tenuto", logging_config=to_files
    )


def application(
    opener: Opener,
    settings: ServingSettings,
    routes: Sequence[Routes],
    cpus: Mapping[str, float] | None = None,
    gpus: float | None = None,
) -> Any:
    """The API's queues bound all work. A model takes whatever it is sent, so `/readyz` never waits behind them.

    `cpus` are reserved for each deployment's replicas; by default none are, which would leave a small machine too few.
    `gpus` are for each replica of `severity`; by default they share what there is.
    """
    most = settings.queue * len(SCOPES) + SPARE_REQUESTS

    def deployment(kind: Any, name: str, **options: Any) -> Any:
        return serve.deployment(
            kind,
            name=name,
            ray_actor_options={"num_cpus": (cpus or {}).get(name, 0), "num_gpus": (name == "severity") * (gpus or 0)},
            max_ongoing_requests=most,
            health_check_period_s=2,
            graceful_shutdown_wait_loop_s=0.1,
            graceful_shutdown_timeout_s=10,
            **options,
        )

    if gpus is None and (cards := ray.cluster_resources().get("GPU")):
        gpus = 1 / max(2, -(-settings.replicas.severity.max // cards))
    models = {name: deployment(ModelReplica, name, **_scaling(settings, name)).bind(opener, name) for name in MODELS}
    shadow = deployment(ShadowReplica, "shadow", autoscaling_config=ON_DEMAND).bind(opener)
    full: dict[str, Any] = {"max_queued_requests": most, "backpressure_config": {"retry_after_s": 2}}
    api = deployment(serve.ingress()(ApiReplica), "api", **full, **_scaling(settings, "api"))
    return api.bind(opener, routes, shadow, **models)


def _scaling(settings: ServingSettings, name: str) -> dict[str, Any]:
    replicas: Replicas = getattr(settings.replicas, name)
    if replicas.min == replicas.max:
        return {"num_replicas": replicas.min}
    limits = {"min_replicas": replicas.min, "max_replicas": replicas.max}
    return {"autoscaling_config": limits | {"target_ongoing_requests": settings.replicas.target_requests}}
