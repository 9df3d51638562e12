"""Following the aliases that are moved in MLflow, and running its UI where it has no server of its own."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from tenuto_core import process
from tenuto_core.errors import RegistryDownError, TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.notes import LISTING, Json, keep_note
from tenuto_core.prediction import MODELS
from tenuto_core.workspace import Workspace
from tenuto_services.ports import LOOPBACK, MLFLOW_PORT, free_port
from tenuto_training.registry import Registry
from tenuto_training.release.state import follow_registry

LISTED = 20  # of each model's versions
POLL_SECONDS = 1
SERVER_POLL_SECONDS = 3  # it is someone else's
RETRY_SECONDS = 15


def turns(workspace: Workspace, port: str = "") -> Iterator[None]:
    ledger = open_ledger(workspace)
    try:
        registry, started = Registry(workspace), time.monotonic()
        with _shown(workspace, registry, port) as (url, ui):
            while not ui or ui.poll() is None or time.monotonic() < started + RETRY_SECONDS:
                follow_registry(workspace, registry, ledger)
                _note(ledger, {"url": url, **{model: registry.listing(model, LISTED) for model in MODELS}})
                yield
                time.sleep(POLL_SECONDS if ui else SERVER_POLL_SECONDS)
            raise TenutoError(f"MLflow's server ended with code {ui.returncode}")
    except RegistryDownError:
        _note(ledger, {})
        raise


@contextmanager
def _shown(workspace: Workspace, registry: Registry, port: str) -> Iterator[tuple[str, subprocess.Popen[bytes] | None]]:
    """Gives where people see MLflow. Our own UI is always on loopback, since it has no keys and can move aliases."""
    if server := registry.store.server:
        yield server, None
        return
    _ = registry.client  # it makes the tables, so that the UI does not race another command to
    port = port or str(free_port(MLFLOW_PORT))
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
    command += ["--host", LOOPBACK, "--port", port, "--default-artifact-root", str(registry.store.artifacts)]
    settings = {"MLFLOW_BACKEND_STORE_URI": registry.store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with process.owning_children():
        environment, folder = process.child_environment() | settings, workspace.private("")
        ui = subprocess.Popen(command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        yield f"http://{LOOPBACK}:{port}", ui


def _note(ledger: Engine, listing: Json) -> None:
    with ledger.begin() as connection:
        keep_note(connection, LISTING, listing)
