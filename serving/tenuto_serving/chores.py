"""What the API does between requests."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from starlette.concurrency import run_in_threadpool

from tenuto_core.errors import BusyError
from tenuto_core.ledger import scrub, turn
from tenuto_core.ledger.jobs import Jobs
from tenuto_core.ledger.replies import forget_old_replies
from tenuto_serving.backend import Backend
from tenuto_serving.job_files import expire
from tenuto_serving.job_scoring import score_jobs
from tenuto_serving.live import end_expired
from tenuto_serving.logs import log_failure

Chore = Callable[[], Awaitable[object]]
AFTER_FAILURE_SECONDS = 5


@asynccontextmanager
async def doing_chores(backend: Backend, jobs: Jobs) -> AsyncIterator[None]:
    chores: dict[str, tuple[float, Chore]] = {  # with the seconds between two runs
        "score recordings": (0.2, partial(score_jobs, backend, jobs)),
        "follow shadows": (1, partial(run_in_threadpool, backend.shadowing.refresh)),
        "count requests": (1, backend.flush_tally),
        "end live interviews": (2, partial(end_expired, backend)),
        "scrub the ledger": (60, partial(run_in_threadpool, scrub, backend.ledger)),
        "tidy recordings": (60, partial(run_in_threadpool, jobs.tidy)),
        "expire retained inputs": (600, partial(run_in_threadpool, _expire, backend)),
        "forget replies": (60, partial(run_in_threadpool, forget_old_replies, backend.ledger)),
    }
    tasks = [asyncio.create_task(_repeat(name, *chore)) for name, chore in chores.items()]
    yield
    for task in tasks:
        task.cancel()
    await backend.flush_tally()


def _expire(backend: Backend) -> None:
    if days := backend.settings.retain_days:
        with suppress(BusyError), turn(backend.workspace, "expiry", "another replica is at it"):
            expire(backend.retained(""), days)


async def _repeat(name: str, seconds: float, chore: Chore) -> None:
    while True:
        try:
            await chore()
        except Exception as error:
            log_failure("chore failed", error, chore=name)
            await asyncio.sleep(AFTER_FAILURE_SECONDS)
        await asyncio.sleep(seconds)
