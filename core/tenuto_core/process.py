"""Process set-up: no library reports home, and no child outlives its parent."""

import ctypes
import os
import signal
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil

PRIVATE_BY_DEFAULT = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "PYANNOTE_METRICS_ENABLED": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
QUIET = {
    "HF_HUB_VERBOSITY": "error",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "TRANSFORMERS_VERBOSITY": "error",
}
HUB_TIMEOUT = "HF_HUB_ETAG_TIMEOUT"
PROGRESS = "tenuto: "
PROGRESS_SECONDS = 5
FAILURE = "tenuto: error: "
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def prepare() -> None:
    """Turn off every library's telemetry. Call it before importing them; child processes inherit it."""
    os.environ.update(PRIVATE_BY_DEFAULT)
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    if (given := os.environ.get(HUB_TIMEOUT, "")).isdecimal():  # its client fails on one that is meant as "never"
        os.environ[HUB_TIMEOUT] = str(min(int(given), 86_400))


def child_environment() -> dict[str, str]:
    """This environment with Tenuto's own scripts first on the path, as if its venv were active."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return {**os.environ, **PRIVATE_BY_DEFAULT, "PATH": path}


def progress(message: str) -> None:
    print(PROGRESS + message, file=sys.stderr, flush=True)


def counted[T](results: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Pass these on, and say now and then how far they have come."""
    said = time.monotonic()
    for done, result in enumerate(results, 1):
        if time.monotonic() - said > PROGRESS_SECONDS:
            progress(f"{doing}: {done} of {total}")
            said = time.monotonic()
        yield result


def yield_the_cpu() -> None:
    """Let requests go before this thread and all that it starts."""
    os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def end_with_parent() -> None:
    """In a child that is not Tenuto's own program, before it starts. This holds even if the parent is killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)


def interrupt_on_signals() -> None:
    """Make each stop signal act as Ctrl-C, once: a second one must not cut the clean-up short."""

    def interrupt(*_: object) -> None:
        _handle_stop_signals(lambda *_: None)
        raise KeyboardInterrupt

    _handle_stop_signals(interrupt)


@contextmanager
def owning_children() -> Iterator[None]:
    """End every process started inside this block when it ends, however that happens."""
    if sys.platform == "linux":  # adopt orphaned grandchildren, such as Ray's workers, so that they stay in reach
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    interrupt_on_signals()
    try:
        yield
    finally:
        _handle_stop_signals(lambda *_: None)
        for stop in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
            children = psutil.Process().children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.send_signal(stop)
            psutil.wait_procs(children, timeout=5)


def _handle_stop_signals(handler: signal._HANDLER) -> None:
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, handler)
