"""Running a service in a process of its own: it is started again if it dies, and it ends when `up` does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace

CHECK_SECONDS = 2
STOP_SECONDS = 15


@contextmanager
def kept_running(
    workspace: Workspace, name: str, *arguments: object, possible: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    """The service of this name, for the length of the block, from when that is `possible`."""
    command = [sys.executable, "-P", "-m", "tenuto_services", name, *map(str, (workspace.root, *arguments))]
    stopping, environment = threading.Event(), process.child_environment()

    def run_once() -> None:
        with (
            workspace.private(f"{name}.log").open("ab") as log,
            subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=0
            ) as service,  # on the way out, its input is closed and it is waited for
        ):
            while service.poll() is None and not stopping.wait(CHECK_SECONDS):
                pass
        with suppress(ProcessLookupError):  # if it was killed, its children would keep their port and memory
            os.killpg(service.pid, signal.SIGKILL)

    def keep() -> None:
        while not stopping.is_set():
            if possible():
                run_once()
            stopping.wait(CHECK_SECONDS)

    (keeper := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join(STOP_SECONDS)


def stop_with_parent() -> None:
    """In the service. Its standard input closes when `up` ends, even by `kill -9`."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
