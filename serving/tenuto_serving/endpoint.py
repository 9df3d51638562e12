"""A model as the routes see it. They know nothing of Ray."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction

REPLY_SECONDS = 3  # for a replica to say which version it has


@dataclass(frozen=True)
class Pin:
    """A live interview, and the version that it stays on."""

    id: str
    version: int


class Endpoint(Protocol):
    async def predict(self, interview: Interview, trajectory: bool, pin: Pin | None) -> tuple[int, Prediction]: ...

    async def version(self) -> int | None: ...


async def versions_served(models: Mapping[str, Endpoint]) -> dict[str, int | None]:
    """An error while a model is restarting, and unless some model can answer."""
    versions = await asyncio.gather(*(_version(name, model) for name, model in models.items()))
    if not any(versions):
        raise NotReadyError("no model is being served: run `tenuto promote MODEL`")
    return dict(zip(models, versions, strict=True))


async def _version(name: str, model: Endpoint) -> int | None:
    try:
        return await asyncio.wait_for(model.version(), REPLY_SECONDS)
    except TimeoutError:
        raise NotReadyError(f"{name} is restarting: try again") from None
