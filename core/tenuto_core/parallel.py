"""Mapping a function over many jobs, in order and in flat memory: on threads, or on Ray."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tenuto_core.cluster import ray_for
from tenuto_core.errors import TenutoError
from tenuto_core.hashing import code_hash, require_code
from tenuto_core.workspace import Workspace

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
MAX_THREADS = 4  # each may hold a whole file of frames


def on_threads[Job, Result](function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """For work that is mostly outside Python, such as parsing and unpacking."""
    threads = min(MAX_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(lambda job: pool.submit(function, job), jobs, threads)


@contextmanager
def on_ray(workspace: Workspace, cpus: int = 1, use_gpus: bool = False) -> Iterator[Map]:
    """A `map` whose jobs each take this many cores, or a GPU where there are any. They share no disk with it."""
    with ray_for(workspace):
        import ray

        have = ray.cluster_resources()
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        largest = max(node["Resources"].get("CPU", 0) for node in nodes if node["Alive"])
        kind, each = ("GPU", 1) if use_gpus and have.get("GPU") else ("CPU", min(cpus, largest or 1))
        options: dict[str, Any] = {f"num_{kind.lower()}s": each, "max_calls": 0}  # a worker keeps what it has loaded
        task, ahead = ray.remote(**options)(_call), 2 * max(1, int(have.get(kind, 0) / each))

        def spread(function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
            for result in _in_order(lambda job: task.remote(code_hash(), function, job).future(), jobs, ahead):
                if isinstance(result, TenutoError):
                    raise result
                yield result

        yield spread


def _call(code: str, function: Any, job: Any) -> Any:
    """An error for users is returned, since Ray would put a traceback in its message."""
    try:
        require_code(code)
        return function(job)
    except TenutoError as error:
        return error


def _in_order[Job, Result](
    submit: Callable[[Job], Future[Result]], jobs: Iterable[Job], ahead: int
) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    for job in jobs:
        waiting.append(submit(job))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
