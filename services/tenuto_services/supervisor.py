"""`tenuto up`: MLflow's UI, the endpoints and the services beside them, on one machine."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx
import psutil

from tenuto_core import process
from tenuto_core.cluster import local_ray
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.presence import present
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_services.application import further_routes
from tenuto_services.keeper import kept_running
from tenuto_services.ports import LOOPBACK, MLFLOW_PORT, claim_port, free_port, url_of
from tenuto_training.registry.store import Store

START_SECONDS = 120
LINGER_SECONDS = 20
STATE = "up.json"


@dataclass(frozen=True)
class Addresses:
    api: str
    console: str
    metrics: str
    mlflow: str


@contextmanager
def running(workspace: Workspace, host: str, port: int) -> Iterator[Addresses]:
    """The services, ready, for the length of the block. Enter it inside `process.owning_children`."""
    with workspace.lock("up", "this workspace is already up: see `tenuto status`"):
        _await_port(workspace, host, port)
        port, store, _ = claim_port(host, port), Store.of(workspace), workspace.settings  # a mistake is told at once
        open_ledger(workspace).dispose()
        process.progress("starting MLflow and Ray Serve")
        mlflow_port, state = free_port(0 if port == MLFLOW_PORT else MLFLOW_PORT), workspace.private(STATE)
        api, mlflow = url_of(host, port), store.server or url_of(LOOPBACK, mlflow_port)
        addresses = Addresses(api, f"{api}/console", f"{api}/metrics", mlflow)
        (registry_log := workspace.private("registry.log")).write_bytes(b"")
        with (
            kept_running(workspace, "registry", mlflow_port),
            kept_running(workspace, "monitor"),
            kept_running(workspace, "scheduler"),
            kept_running(workspace, "transcriber", possible=environment.is_installed),
            endpoints(workspace, host, port),
        ):
            if not store.server:
                _await_mlflow(mlflow, registry_log)
            me = psutil.Process()
            state.write_text(json.dumps({"pid": me.pid, "since": me.create_time(), "addresses": asdict(addresses)}))
            try:
                yield addresses
            finally:
                state.unlink(missing_ok=True)


@contextmanager
def endpoints(workspace: Workspace, host: str, port: int) -> Iterator[None]:
    """The API and the console alone, on a Ray of this machine's own."""
    logs = workspace.private("serve")
    with present(workspace, "serving"), local_ray(workspace.private("ray.log")):
        from ray import serve

        from tenuto_serving import deployments

        try:
            deployments.start(workspace, host, port, further_routes(), logs)
        except RuntimeError as error:
            raise TenutoError(f"Ray Serve did not start ({str(error).splitlines()[0]}): see {logs}") from None
        try:
            yield
        finally:
            process.progress("stopping")
            serve.shutdown()  # type: ignore[no-untyped-call]


def addresses_if_up(workspace: Workspace) -> Addresses | None:
    """A killed `up` leaves its file behind, so the process in it is checked."""
    try:
        state = json.loads(workspace.private(STATE).read_bytes())
        alive = abs(psutil.Process(state["pid"]).create_time() - state["since"]) < 2
    except FileNotFoundError, ValueError, psutil.NoSuchProcess:
        return None
    return Addresses(**state["addresses"]) if alive else None


def ask(url: str) -> httpx.Response | None:
    """GET from a service on this machine, never through a proxy."""
    try:
        return httpx.get(url, timeout=5, trust_env=False)
    except httpx.TransportError:
        return None


def _await_port(workspace: Workspace, host: str, port: int) -> None:
    """The proxy of an `up` that was killed keeps its port for a few seconds."""
    deadline = time.monotonic() + LINGER_SECONDS
    while workspace.private(STATE).exists() and time.monotonic() < deadline:
        with suppress(TenutoError):
            claim_port(host, port)
            return
        time.sleep(0.2)


def _await_mlflow(url: str, log: Path) -> None:
    """The endpoints do not need it, so its failure does not stop them."""
    deadline = time.monotonic() + START_SECONDS
    while not ask(f"{url}/health"):
        if process.FAILURE.encode() in log.read_bytes() or time.monotonic() > deadline:
            process.progress(f"MLflow is down, and is being tried again: see {log}")
            return
        time.sleep(0.2)
