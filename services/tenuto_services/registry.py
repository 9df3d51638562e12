"""`python -m tenuto_services.registry WORKSPACE PORT`: MLflow's UI, and following the aliases that are moved in it."""

import subprocess
import sys
import time
from contextlib import suppress

from tenuto_core import process
from tenuto_core.ledger import open_ledger
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent
from tenuto_training.registry import Registry
from tenuto_training.release.state import follow_registry

POLL_SECONDS = 1
RETRY_SECONDS = 15


def serve(workspace: Workspace, port: str) -> None:
    """Until it is interrupted. The endpoints need none of this, so no failure here is final."""
    while True:
        try:
            with process.owning_children():
                _run(workspace, port)
        except Exception as error:
            print(process.FAILURE + " ".join(str(error).split()), file=sys.stderr, flush=True)
            process.interrupt_on_signals()
            time.sleep(RETRY_SECONDS)


def _run(workspace: Workspace, port: str) -> None:
    registry, ledger, started = Registry(workspace), open_ledger(workspace), time.monotonic()
    follow_registry(workspace, registry, ledger)
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
    address = ["--host", "127.0.0.1", "--port", port]  # always loopback, since it has no keys and can move aliases
    stores = ["--backend-store-uri", registry.uri, "--default-artifact-root", registry.artifacts]
    server = subprocess.Popen(
        command + address + stores,
        env={**process.child_environment(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=workspace.private(""),
        stdin=subprocess.DEVNULL,
    )
    while server.poll() is None or time.monotonic() < started + RETRY_SECONDS:
        time.sleep(POLL_SECONDS)
        follow_registry(workspace, registry, ledger)
    print(f"{process.FAILURE}MLflow's server ended with code {server.returncode}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        stop_with_parent()
        serve(Workspace.open(sys.argv[1]), sys.argv[2])
