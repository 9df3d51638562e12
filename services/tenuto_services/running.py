"""One service, until it is interrupted. Each is a generator `turns`, which yields whenever it has looked for work."""

import json
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

from tenuto_core import process
from tenuto_core.errors import TenutoError
from tenuto_core.ledger.presence import present
from tenuto_core.workspace import Workspace

MODULES = {
    "registry": "registry",
    "monitor": "monitor.service",
    "scheduler": "scheduler.service",
    "transcriber": "transcriber.service",
}
LONGEST_TURN = {"transcriber": 12 * 3600, "scheduler": 3600}  # seconds; the others' is below
USUAL_TURN = 600
RETRY_SECONDS = 3


@dataclass
class Pulse:
    at: float = field(default_factory=time.monotonic)  # when a turn last ended, well or not
    working: bool = False


def keep_turning(workspace: Workspace, name: str, pulse: Pulse, *arguments: str) -> None:
    """A fault is logged once, and the service starts again, with params.yaml as it is by then."""
    turns, told = import_module(f"tenuto_services.{MODULES[name]}").turns, None
    with present(workspace, name):
        while True:
            try:
                with closing(turns(Workspace(workspace.root), *arguments)) as turning:
                    for _ in turning:
                        pulse.at, pulse.working, told = time.monotonic(), True, None
            except Exception as error:
                pulse.at, pulse.working = time.monotonic(), False
                cause = " ".join(str(error).split()) if isinstance(error, TenutoError) else traceback.format_exc()
                if cause != told:
                    print(process.FAILURE + (told := cause), file=sys.stderr, flush=True)
                process.interrupt_on_signals()
                time.sleep(RETRY_SECONDS)


@contextmanager
def health_checks(name: str, pulse: Pulse, host: str, port: int) -> Iterator[None]:
    """`/healthz` fails if it is stuck, which a restart may cure. `/readyz` also fails while its stores do."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            alive = time.monotonic() < pulse.at + LONGEST_TURN.get(name, USUAL_TURN)
            well = {"/healthz": alive, "/readyz": alive and pulse.working}.get(self.path)
            self.send_response(404 if well is None else 200 if well else 503)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"service": name, "ok": bool(well)}).encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    with Server((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
