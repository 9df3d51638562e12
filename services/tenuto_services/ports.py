"""Finding a port to listen on."""

import socket

from tenuto_core.errors import TenutoError

LOOPBACK = "127.0.0.1"
MLFLOW_PORT = 5000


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


def url_of(host: str, port: int) -> str:
    """At which this machine reaches its own listener."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
