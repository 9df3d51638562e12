"""A model as the routes see it. They know nothing of Ray."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction


class Endpoint(Protocol):
    async def predict(self, interview: Interview, trajectory: bool) -> tuple[int, Prediction]: ...

    async def version(self) -> int | None: ...


async def versions_served(models: Mapping[str, Endpoint], patient: bool = False) -> dict[str, int | None]:
    """An error unless some model can answer. One that is restarting has none or, if `patient`, is an error too."""
    replies = await asyncio.gather(*(model.version() for model in models.values()), return_exceptions=not patient)
    versions = [reply if isinstance(reply, int) else None for reply in replies]
    if not any(versions):
        raise NotReadyError("no model is being served: run `tenuto promote MODEL`")
    return dict(zip(models, versions, strict=True))
