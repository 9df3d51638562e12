"""The Ray Serve application: a deployment for each model, behind one for the API."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ray
from fastapi import APIRouter, FastAPI
from ray import serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.interview import Interview
from tenuto_core.ledger import open_ledger
from tenuto_core.prediction import MODELS, Prediction
from tenuto_core.workspace import Workspace
from tenuto_serving.api import build_api
from tenuto_serving.champion import Champion
from tenuto_serving.uploads import warm_up

Routes = Callable[[Engine], APIRouter]
MAX_IN_FLIGHT = 64
TIMEOUT_SECONDS = 600  # it includes the upload, and an hour of audio over a clinic's line takes minutes


class ModelReplica:
    def __init__(self, workspace: Workspace, model: str) -> None:
        self._champion = Champion(workspace, model)
        self._champion.follow()

    async def predict(self, interview: Interview, trajectory: bool) -> tuple[int, Prediction] | TenutoError:
        """A user's mistake is returned, not raised, so that Serve does not log it as a fault."""
        try:
            return await run_in_threadpool(self._champion.predict, interview, trajectory)
        except TenutoError as error:
            return error

    async def version(self) -> int | None:
        return self._champion.version()


class RemoteModel:
    """An `Endpoint` that is another deployment."""

    def __init__(self, handle: DeploymentHandle[Any]) -> None:
        self._handle = handle

    async def predict(self, interview: Interview, trajectory: bool) -> tuple[int, Prediction]:
        result: tuple[int, Prediction] = await self._call("predict", interview, trajectory)
        return result

    async def version(self) -> int | None:
        result: int | None = await self._call("version")
        return result

    async def _call(self, method: str, *arguments: Any) -> Any:
        try:
            result = await getattr(self._handle, method).remote(*arguments)
        except (BackPressureError, DeploymentUnavailableError, RayActorError):
            raise NotReadyError("the model is busy or restarting: try again") from None
        if isinstance(result, TenutoError):
            raise result
        return result


class ApiReplica:
    def __init__(self, workspace: Workspace, routes: Sequence[Routes], **models: DeploymentHandle[Any]) -> None:
        ledger, endpoints = open_ledger(workspace), {name: RemoteModel(handle) for name, handle in models.items()}
        self._api = build_api(workspace, ledger, endpoints, [make(ledger) for make in routes])
        warm_up()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


def start(workspace: Workspace, host: str, port: int, routes: Sequence[Routes], logs: Path) -> None:
    """Deploy on the running Ray, and return once each champion is loaded. `routes` make further routers."""
    shared: dict[str, Any] = {
        "ray_actor_options": {"num_cpus": 0},  # reserved cores would leave a small machine none to schedule on
        "graceful_shutdown_wait_loop_s": 0.1,
        "graceful_shutdown_timeout_s": 10,
    }
    on_gpu = {"ray_actor_options": {"num_cpus": 0, "num_gpus": 0.5}} if ray.cluster_resources().get("GPU") else {}
    models = {
        name: serve.deployment(
            ModelReplica,
            name=name,
            max_ongoing_requests=4,
            max_queued_requests=MAX_IN_FLIGHT,
            **(shared | on_gpu if name == "severity" else shared),
        ).bind(workspace, name)
        for name in MODELS
    }
    api = serve.deployment(serve.ingress()(ApiReplica), name="api", max_ongoing_requests=2 * MAX_IN_FLIGHT, **shared)
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    to_files = {"logs_dir": str(logs), "log_level": "WARNING", "enable_access_log": False}
    serve.start(
        http_options={"host": host, "port": port, "request_timeout_s": TIMEOUT_SECONDS}, logging_config=to_files
    )
    serve.run(api.bind(workspace, routes, **models), name="tenuto", logging_config=to_files)
