"""Keeping the service running, once WhisperX is installed."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment

LOCK = "transcriber"
CHECK_SECONDS = 2
STOP_SECONDS = 15


@contextmanager
def kept_running(workspace: Workspace) -> Iterator[None]:
    """For the length of the block. It is started as soon as it is installed, and again if it dies."""
    stopping = threading.Event()

    def keep() -> None:
        while not stopping.is_set():
            if environment.is_installed():
                with _start(workspace) as service:  # on the way out, its input is closed and it is waited for
                    while service.poll() is None and not stopping.wait(CHECK_SECONDS):
                        pass
            stopping.wait(CHECK_SECONDS)

    (keeper := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join(STOP_SECONDS)


def state(workspace: Workspace) -> str:
    if not environment.is_installed():
        return "not installed"
    with suppress(Timeout), FileLock(workspace.private(f"{LOCK}.lock"), blocking=False):
        return "down"
    return "up"


def _start(workspace: Workspace) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "tenuto_services.transcriber", str(workspace.root)]
    with workspace.private("transcriber.log").open("ab") as log:
        return subprocess.Popen(command, env=process.child_environment(), stdin=subprocess.PIPE, stdout=log, stderr=log)
