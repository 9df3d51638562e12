"""What runs in each of Serve's replicas, and how the API calls the others."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI
from ray.exceptions import RayActorError
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from tenuto_core import process
from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.interview import Interview
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.presence import name_connections
from tenuto_core.prediction import MODELS, Prediction
from tenuto_core.workspace import Workspace
from tenuto_serving.api import build_api
from tenuto_serving.backend import Backend
from tenuto_serving.champion import Champion, Loaded
from tenuto_serving.endpoint import Pin
from tenuto_serving.logs import log_failure, show_events
from tenuto_serving.uploads import warm_up

Routes = Callable[[Backend], APIRouter]
Opener = Callable[[], Workspace]  # called in the replica, which may be on another machine
Handle = DeploymentHandle[Any]
SCORED_AT_ONCE = 3  # one interview is in the encoder while others are prepared


class ScoringError(Exception):
    """A model failed. Its replica's log says where."""


class ModelReplica:
    def __init__(self, opener: Opener, model: str) -> None:
        show_events()
        self._champion, self._threads = Champion(opener(), model), ThreadPoolExecutor(SCORED_AT_ONCE)
        self._champion.follow()

    async def predict(self, interview: Interview, trajectory: bool, pin: Pin | None) -> Any:
        return await _result(self._threads, partial(self._champion.predict, interview, trajectory, pin))

    async def version(self) -> int | None:
        return self._champion.version()


class ShadowReplica:
    """A process of its own, so that a challenger that hangs or crashes takes no champion with it."""

    def __init__(self, opener: Opener) -> None:
        workspace = opener()
        self._loaded = {model: Loaded(workspace, model) for model in MODELS}
        self._thread = ThreadPoolExecutor(1, initializer=process.yield_the_cpu)

    async def predict(self, model: str, version: int, interview: Interview) -> Any:
        def score() -> Prediction:
            self._loaded[model].keep_only({version})
            return self._loaded[model].get(version).predict(interview)

        return await _result(self._thread, score)


class ApiReplica:
    def __init__(self, opener: Opener, routes: Sequence[Routes], shadow: Handle, **models: Handle) -> None:
        show_events()
        name_connections("serving")
        workspace, endpoints = opener(), {name: RemoteModel(handle) for name, handle in models.items()}
        backend = Backend(workspace, open_ledger(workspace), endpoints, partial(_call, shadow, "predict"))
        self._api = build_api(backend, [make(backend) for make in routes])
        warm_up()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


class RemoteModel:
    """An `Endpoint` that is another deployment."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    async def predict(self, interview: Interview, trajectory: bool, pin: Pin | None) -> tuple[int, Prediction]:
        result: tuple[int, Prediction] = await _call(self._handle, "predict", interview, trajectory, pin)
        return result

    async def version(self) -> int | None:
        result: int | None = await _call(self._handle, "version")
        return result


async def _result(threads: ThreadPoolExecutor, work: Callable[[], object]) -> object:
    """An error is returned, not raised, since Serve would log its message."""
    try:
        return await asyncio.wrap_future(threads.submit(work))
    except TenutoError as error:
        return error
    except Exception as error:
        log_failure("scoring failed", error)
        return ScoringError()


async def _call(handle: Handle, method: str, *arguments: Any) -> Any:
    """Scoring changes nothing, so a call whose replica dies is made once more. Twice may mean that it is the cause."""
    for _ in range(2):
        with suppress(RayActorError, DeploymentUnavailableError):
            response = getattr(handle, method).remote(*arguments)
            try:
                result = await response
            except asyncio.CancelledError:
                response.cancel()
                raise
            if isinstance(result, Exception):
                raise result
            return result
    raise NotReadyError("the model is restarting: try again")
