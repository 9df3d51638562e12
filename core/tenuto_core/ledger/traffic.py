"""What serving writes to the ledger: answers, labels, request counts and the versions in use."""

import bisect
import threading
import time
import uuid
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, Engine, select

from tenuto_core.ledger.counts import add_to, count
from tenuto_core.ledger.inbox import post_answer
from tenuto_core.ledger.tables import predictions, requests, served
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale

BUCKETS_MS = (10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000)
SLOWER = 2**31 - 1  # the bucket past the last bound
BY_UTTERANCE = ("trajectory", "attention")
MAX_PENDING = 100_000


@dataclass(frozen=True)
class Context:
    """What the caller said about an interview."""

    person: str | None = None
    interviewed_at: float = field(default_factory=time.time)
    attributes: dict[str, Any] = field(default_factory=dict)
    monitored: bool = True
    retained: str | None = None  # the name of the folder that has its input


def add_answer(
    connection: Connection, model: str, version: int, prediction: Prediction, context: Context, live: bool = False
) -> dict[str, Any]:
    """Gives the answer to send. A `live` one is kept without its trajectory, which each update would repeat."""
    answer, prediction_id = prediction.answer(model, version), str(uuid.uuid4())
    kept = {key: value for key, value in answer.items() if not (live and key in BY_UTTERANCE)}
    row = {"model": model, "version": version, "status": prediction.status, "answer": kept, **asdict(context)}
    row |= {"withheld": prediction.withheld, "signals": prediction.signals, "trace": prediction.trace}
    connection.execute(predictions.insert(), {"id": prediction_id, "at": time.time(), **row})
    count(connection, "answer", model, version, prediction.status)
    if context.monitored:
        post_answer(connection, prediction_id, may_have_label=context.person is not None)
    return {"prediction_id": prediction_id, **answer}


class Tally:
    """Requests that are yet to be counted in the ledger. A commit for each would make refusals slow."""

    def __init__(self) -> None:
        self._pending = list[tuple[str, int, float]]()
        self._flushing = threading.Lock()

    def add(self, route: str, code: int, seconds: float) -> None:
        if len(self._pending) < MAX_PENDING:
            self._pending.append((route, code, seconds))

    def flush(self, ledger: Engine) -> None:
        """If it fails, they stay."""
        with self._flushing:
            times, taken = defaultdict(list), self._pending[:]
            for route, code, seconds in taken:
                bucket = (*BUCKETS_MS, SLOWER)[bisect.bisect_left(BUCKETS_MS, seconds * 1000)]
                times[route, code, bucket].append(seconds)
            with ledger.begin() as connection:
                for (route, code, bucket), each in times.items():
                    key = {"route": route, "code": code, "bucket": bucket}
                    add_to(connection, requests, key, total=len(each), seconds=sum(each))
            del self._pending[: len(taken)]


def serving_now(connection: Connection) -> dict[str, int]:
    """The version of each model that last took traffic."""
    return dict(connection.execute(select(served.c.model, served.c.version).where(served.c.live)).all())


def scale_served(ledger: Engine, model: str, version: int) -> str:
    with ledger.connect() as connection:
        return str(connection.scalar(select(served.c.scale).filter_by(model=model, version=version)))


def record_serving(ledger: Engine, model: str, version: int, scale: Scale, reference: dict[str, Any]) -> None:
    """Note that this version is now the one that answers."""
    with ledger.begin() as connection:
        connection.execute(served.delete().where(served.c.model == model, served.c.version == version))
        connection.execute(served.update().where(served.c.model == model).values(live=False))
        connection.execute(
            served.insert().values(model=model, version=version, live=True, scale=scale.name, reference=reference)
        )


def record_not_serving(ledger: Engine, model: str) -> None:
    with ledger.begin() as connection:
        connection.execute(served.update().where(served.c.model == model).values(live=False))
