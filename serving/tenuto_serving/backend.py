"""What the routes share: the ledger, the models, and the way from an interview to a recorded answer."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Engine
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tenuto_core.addresses import RETAINED
from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger import is_embedded
from tenuto_core.ledger.replies import Json, Ticket, commit_once
from tenuto_core.ledger.traffic import Context, Tally, add_answer
from tenuto_core.prediction import Prediction
from tenuto_core.storage import Stored, stored
from tenuto_core.workspace import Workspace
from tenuto_serving import job_files
from tenuto_serving.bodies import InterviewBody
from tenuto_serving.endpoint import Endpoint, Pin
from tenuto_serving.problems import LEDGER_FAULTS, NO_LEDGER, RETRY_SOON
from tenuto_serving.shadowing import Shadow, Shadowing

LOOKUP_SECONDS = 3
Result = tuple[int, Prediction] | str  # a version and its prediction, or why the model gave none


class Backend:
    def __init__(self, workspace: Workspace, ledger: Engine, models: Mapping[str, Endpoint], shadow: Shadow) -> None:
        self.workspace, self.ledger, self.models = workspace, ledger, models
        self.settings, self.shadowing, self.tally = workspace.settings.serving, Shadowing(ledger, shadow), Tally()
        self.can_record = True

    async def answer(self, model: str, body: InterviewBody, interview: Interview, ticket: Ticket | None) -> Json:
        return (await self.recorded(model, body, interview, ticket))[0]

    async def recorded(
        self, model: str, body: InterviewBody, interview: Interview, ticket: Ticket | None
    ) -> tuple[Json, Prediction]:
        """The answer is committed before it is given back to be sent."""
        version, prediction = await self.predict(model, interview, body.trajectory)
        name = str(uuid.uuid4()) if self.retains(body) else None
        context = replace(body.context(), retained=name)

        def write(connection: Connection) -> Json:
            if name:
                self.retain(name, body, interview)
            return add_answer(connection, model, version, prediction, context)

        def undo() -> None:
            if name:
                self.retained(name).remove()

        answer = await run_in_threadpool(commit_once, self.ledger, ticket, write, undo)
        if body.monitored:
            self.shadowing.offer(model, answer["prediction_id"], interview)
        return answer, prediction

    async def predict(
        self, model: str, interview: Interview, trajectory: bool, pin: Pin | None = None
    ) -> tuple[int, Prediction]:
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                return await self.models[model].predict(interview, trajectory, pin)
        except TimeoutError:
            detail = f"{model} gave no answer within {self.settings.timeout_seconds:g} seconds: try again"
            raise HTTPException(504, detail, RETRY_SOON) from None

    def retains(self, body: InterviewBody) -> bool:
        return self.settings.retain if body.retain is None else body.retain

    def retain(self, name: str, body: InterviewBody, interview: Interview) -> None:
        job_files.write_interview(self.retained(name), body, interview)

    def retained(self, name: str) -> Stored:
        return stored(self.workspace, RETAINED) / name

    async def look_up[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """A quick read, which each request begins with. A server that hangs is refused as soon as one that is down."""
        if is_embedded(self.ledger):
            return await run_in_threadpool(function, self.ledger, *arguments)
        try:  # Starlette's threads are waited for, whatever the time limit
            return await asyncio.wait_for(asyncio.to_thread(function, self.ledger, *arguments), LOOKUP_SECONDS)
        except TimeoutError:
            raise NotReadyError(NO_LEDGER) from None

    async def flush_tally(self) -> None:
        """A request that the ledger failed is counted too, so this is also the test of whether it can be written."""
        try:
            await run_in_threadpool(self.tally.flush, self.ledger)
            self.can_record = True
        except LEDGER_FAULTS:
            self.can_record = False


def add_answers(connection: Connection, results: Mapping[str, Result], context: Context, live: bool = False) -> Json:
    """Of one interview, by model."""
    return {
        model: {"status": "refused", "reasons": [result]}
        if isinstance(result, str)
        else add_answer(connection, model, *result, context, live)
        for model, result in results.items()
    }


def prediction_ids(answers: Json) -> dict[str, str]:
    return {model: answer["prediction_id"] for model, answer in answers.items() if "prediction_id" in answer}
