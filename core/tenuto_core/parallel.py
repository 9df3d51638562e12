"""Mapping a function over many jobs, in order and in flat memory: on threads, or on Ray."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tenuto_core.cluster import local_ray

Job = TypeVar("Job")
Result = TypeVar("Result")
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
MAX_THREADS = 4  # each may hold a whole file of frames


def on_threads(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """For work that is mostly outside Python, such as parsing and unpacking."""
    threads = min(MAX_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(lambda job: pool.submit(function, job), jobs, threads)


@contextmanager
def on_ray(log: Path, cpus: int = 1, use_gpus: bool = False) -> Iterator[Map]:
    """A `map` whose jobs each take this many cores, or a GPU where there are any."""
    with local_ray(log):
        import ray

        have = ray.cluster_resources()
        kind, each = ("GPU", 1) if use_gpus and have.get("GPU") else ("CPU", min(cpus, have["CPU"]))
        options: dict[str, Any] = {f"num_{kind.lower()}s": each, "max_calls": 0}  # a worker keeps what it has loaded
        task = ray.remote(**options)(_call)

        def spread(function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
            return _in_order(lambda job: task.remote(function, job).future(), jobs, 2 * int(have[kind] / each))

        yield spread


def _call(function: Any, job: Any) -> Any:
    return function(job)


def _in_order(submit: Callable[[Job], Future[Result]], jobs: Iterable[Job], ahead: int) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    for job in jobs:
        waiting.append(submit(job))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
