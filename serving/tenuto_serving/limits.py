"""Refusing quickly what cannot be answered soon. Each API replica counts for itself."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from tenuto_core.errors import NotReadyError
from tenuto_core.settings import ServingSettings


class Limits:
    def __init__(self, settings: ServingSettings) -> None:
        self._rate, self._queue = settings.requests_per_second, settings.queue
        self._refilled_at: dict[str, float] = {}  # when each key's allowance will be whole again
        self._under_way = Counter[str]()

    @contextmanager
    def admitted(self, key: str, route: str) -> Iterator[None]:
        """Routes have a queue each, so that a flood on one leaves the others free."""
        if self._under_way[route] >= self._queue:
            raise NotReadyError(f"{self._queue} requests to this route are under way: try again")
        self._spend(key)
        self._under_way[route] += 1
        try:
            yield
        finally:
            self._under_way[route] -= 1

    def _spend(self, key: str) -> None:
        now = time.monotonic()
        owed = max(self._refilled_at.get(key, now) - now, 0)
        if (wait := owed - max(1 - 1 / self._rate, 0)) > 0:
            detail = f"this key's limit is {self._rate:g} requests a second"
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})
        self._refilled_at[key] = now + owed + 1 / self._rate
