"""A private Ray cluster on this machine."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from tenuto_core import process

RAY_ENVIRONMENT = {
    "RAY_AUTH_MODE": "token",  # one port for each Serve replica listens on every interface
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps the other ports on loopback
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


@contextmanager
def local_ray(log: Path) -> Iterator[None]:
    """Run Ray for the length of the block. Enter it before importing `ray`, which reads its settings on import.

    Ray prints its warnings on standard output, so that goes to `log` meanwhile.
    """
    process.prepare()
    os.environ.update(RAY_ENVIRONMENT)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    with log.open("a", buffering=1) as chatter, redirect_stdout(chatter):
        try:
            # With the dashboard off, Ray still starts its process for usage statistics. That process asks three clouds'
            # metadata services where it is running, even with statistics disabled, and no setting prevents it.
            with patch("ray._private.services.start_api_server", return_value=(None, None)):
                ray.init(address="local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
            process.interrupt_on_signals()  # Ray has replaced the handler of SIGTERM
            yield
        finally:
            ray.shutdown()
