"""Serve's own settings, which are the same on one machine and on a cluster."""

from typing import Any

TIMEOUT_SECONDS = 600  # it includes the upload, and an hour of audio over a clinic's line takes minutes
LOGGING = {"log_level": "WARNING", "enable_access_log": False, "encoding": "JSON"}


def http_options(host: str, port: int) -> dict[str, Any]:
    return {"host": host, "port": port, "request_timeout_s": TIMEOUT_SECONDS}
