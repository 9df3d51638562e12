"""`python -m tenuto_services.transcriber WORKSPACE`, as `up` runs it. It ends when its standard input does."""

import os
import signal
import sys
import threading
from contextlib import suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_services.transcriber.service import serve


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), process.owning_children():
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        serve(Workspace.open(sys.argv[1]))
