"""Ray for the length of a block: a private cluster on this machine, or the one at RAY_ADDRESS."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import TextIO
from unittest.mock import patch

from tenuto_core import process
from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace

DRIVER = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
PRIVATE_CLUSTER = {
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # whatever asks for no GPU, as a shadow does, sees none
    "RAY_AUTH_MODE": "token",  # one port for each Serve replica listens on every interface
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps the other ports on loopback
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other busy program starves the endpoints until they are restarted
}
ANY_PORTS = ("--dashboard-agent-listen-port", "--min-worker-port", "--max-worker-port")  # it may share its machine
JOINED = "Ray runtime started"


def ray_for(workspace: Workspace) -> AbstractContextManager[None]:
    """Enter it before importing `ray`, which reads its settings on import."""
    if not (address := workspace.addresses.ray):
        return local_ray(workspace.private("ray.log"))
    _require_head(address)
    if not workspace.addresses.storage:
        raise TenutoError("the nodes at {ray} share no disk with this machine: set {storage} too".format_map(VARIABLES))
    return _joined(address, workspace.private("ray.log"))


@contextmanager
def local_ray(log: Path) -> Iterator[None]:
    os.environ.update(PRIVATE_CLUSTER)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with _driving(log):
        import ray

        # With the dashboard off, Ray still starts its process for usage statistics. That process asks three clouds'
        # metadata services where it is running, even with statistics disabled, and no setting prevents it.
        with patch("ray._private.services.start_api_server", return_value=(None, None)):
            ray.init(address="local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        process.interrupt_on_signals()  # Ray has replaced the handler of SIGTERM
        yield


@contextmanager
def _joined(address: str, log: Path) -> Iterator[None]:
    """A driver needs a node on its own machine. This one offers no CPUs, so no work is put on it."""
    folder = tempfile.TemporaryDirectory(prefix="tenuto-", ignore_cleanup_errors=True)  # it tells the node from others
    with folder, _driving(log) as chatter, _node(address, folder.name, chatter):
        import ray

        try:
            quiet = {"env_vars": process.PRIVATE_BY_DEFAULT | process.QUIET}
            ray.init(
                address, _temp_dir=folder.name, runtime_env=quiet, log_to_driver=False, logging_level=logging.ERROR
            )
            process.interrupt_on_signals()
            if not ray.cluster_resources().get("CPU"):
                process.progress("waiting for a node with CPUs to join the Ray cluster")
            yield
        finally:
            ray.shutdown()  # while its node is there


@contextmanager
def _driving(log: Path) -> Iterator[TextIO]:
    """Ray prints its warnings on standard output, so that goes to `log` meanwhile."""
    process.prepare()
    os.environ.update(DRIVER)
    import ray

    with log.open("a", buffering=1) as chatter, redirect_stdout(chatter):
        try:
            yield chatter
        finally:
            ray.shutdown()


@contextmanager
def _node(address: str, folder: str, chatter: TextIO) -> Iterator[None]:
    command = [sys.executable, "-u", "-P", "-m", "ray.scripts.scripts", "start", "--block", f"--address={address}"]
    command += [f"--temp-dir={folder}", "--num-cpus=0", "--num-gpus=0", *(f"{port}=0" for port in ANY_PORTS)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, preexec_fn=process.end_with_parent, **pipes) as node:  # type: ignore[call-overload]
        try:
            line = ""
            for line in filter(str.strip, node.stdout):
                chatter.write(line)
                if JOINED in line:
                    break
            else:
                advice = (
                    f"check its versions of Ray and Python, and RAY_AUTH_MODE and RAY_AUTH_TOKEN; see {chatter.name}"
                )
                raise TenutoError(f"the Ray cluster at {address} cannot be joined ({line.strip()[:200]}): {advice}")
            yield
        finally:
            node.terminate()


def _require_head(address: str) -> None:
    """Ray itself would try for minutes."""
    host, _, port = address.rpartition(":")
    if "/" in address or not host or not port.isdecimal():
        raise TenutoError(
            f"{VARIABLES['ray']} must be the head's HOST:PORT, as in ray-head:6379: correct it, or unset it"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, OverflowError) as error:
        raise TenutoError(
            f"no Ray cluster answers at {address} ({error}): start it, or unset {VARIABLES['ray']}"
        ) from None
