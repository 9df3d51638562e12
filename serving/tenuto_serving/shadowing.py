"""Having a challenger score what the champion has answered. No request waits for it, or hears of its faults."""

import asyncio
from collections.abc import Awaitable, Callable

from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.ledger.releases import record_shadow, shadows_of
from tenuto_core.prediction import Prediction
from tenuto_features.fingerprint import input_hash
from tenuto_serving.logs import log_event, log_failure

Shadow = Callable[[str, int, Interview], Awaitable[Prediction]]  # from a model's name and version
MAX_WAITING = 64  # interviews; further ones are not shadowed
TIMEOUT_SECONDS = 300  # it starts on demand, and gets only the CPU that is left


class Shadowing:
    def __init__(self, ledger: Engine, shadow: Shadow) -> None:
        self._ledger, self._shadow = ledger, shadow
        self._versions: dict[str, int] = {}
        self._waiting: set[asyncio.Task[None]] = set()

    def refresh(self) -> None:
        with self._ledger.connect() as connection:
            self._versions = shadows_of(connection)

    def offer(self, model: str, prediction_id: str, interview: Interview) -> None:
        if not (version := self._versions.get(model)):
            return None
        if len(self._waiting) >= MAX_WAITING:
            return log_event("shadow skipped", model=model, version=version)
        self._waiting.add(task := asyncio.create_task(self._score(model, version, prediction_id, interview)))
        return task.add_done_callback(self._waiting.discard)

    async def _score(self, model: str, version: int, prediction_id: str, interview: Interview) -> None:
        prediction = None
        try:
            prediction = await asyncio.wait_for(self._shadow(model, version, interview), TIMEOUT_SECONDS)
        except InputError:
            prediction = Prediction(reasons={"input_not_accepted": "this version takes other channels"})
        except Exception as error:
            log_failure("shadow failed", error, model=model, version=version)
        try:
            digest = await run_in_threadpool(input_hash, interview, model)
            await run_in_threadpool(record_shadow, self._ledger, prediction_id, model, version, prediction, digest)
        except Exception as error:
            log_failure("shadow not recorded", error, model=model, version=version)
