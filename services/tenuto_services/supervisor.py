"""`tenuto up`: MLflow's UI, the endpoints and the services beside them, on one machine."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import httpx
import psutil

from tenuto_core import process
from tenuto_core.cluster import local_ray
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_services.keeper import kept_running

LOOPBACK = "127.0.0.1"
MLFLOW_PORT = 5000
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
        port, _ = claim_port(host, port), workspace.settings  # a mistake in either is told at once
        api = str(httpx.URL(scheme="http", host={"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host), port=port))
        open_ledger(workspace).dispose()
        process.progress("starting MLflow and Ray Serve")
        mlflow_port, state = free_port(0 if port == MLFLOW_PORT else MLFLOW_PORT), workspace.private(STATE)
        addresses = Addresses(api, f"{api}/console", f"{api}/metrics", f"http://{LOOPBACK}:{mlflow_port}")
        (registry_log := workspace.private("registry.log")).write_bytes(b"")
        with (
            kept_running(workspace, "registry", mlflow_port),
            kept_running(workspace, "monitor"),
            kept_running(workspace, "scheduler"),
            local_ray(workspace.private("ray.log")),
            kept_running(workspace, "transcriber", possible=environment.is_installed),
        ):
            from ray import serve

            from tenuto_services.console import console_routes
            from tenuto_services.metrics import metrics_routes
            from tenuto_serving import deployments
            from tenuto_serving.replicas import Routes

            routes: list[Routes] = [
                lambda backend: metrics_routes(backend.ledger),
                partial(console_routes, addresses.mlflow),
            ]
            logs = workspace.private("serve")
            try:
                deployments.start(workspace, host, port, routes, logs)
            except RuntimeError as error:
                raise TenutoError(f"Ray Serve did not start ({str(error).splitlines()[0]}): see {logs}") from None
            _await_mlflow(addresses.mlflow, registry_log)
            me = psutil.Process()
            state.write_text(json.dumps({"pid": me.pid, "since": me.create_time(), "addresses": asdict(addresses)}))
            try:
                yield addresses
            finally:
                process.progress("stopping")
                state.unlink(missing_ok=True)
                serve.shutdown()  # type: ignore[no-untyped-call]


def addresses_if_up(workspace: Workspace) -> Addresses | None:
    """A killed `up` leaves its file behind, so the process in it is checked."""
    try:
        state = json.loads(workspace.private(STATE).read_bytes())
        alive = abs(psutil.Process(state["pid"]).create_time() - state["since"]) < 2
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return None
    return Addresses(**state["addresses"]) if alive else None


def ask(url: str) -> httpx.Response | None:
    """GET from a service on this machine, never through a proxy."""
    try:
        return httpx.get(url, timeout=5, trust_env=False)
    except httpx.TransportError:
        return None


def claim_port(host: str, port: int) -> int:
    """Check that a port can be listened on; 0 picks a free one. Serve is slow to report a port that is taken."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        cause = (error.strerror or "").split(" (")[0]
        raise TenutoError(f"cannot listen on {host} port {port} ({cause}): choose another --port or --host") from None


def free_port(preferred: int) -> int:
    try:
        return claim_port(LOOPBACK, preferred)
    except TenutoError:
        return claim_port(LOOPBACK, 0)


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
