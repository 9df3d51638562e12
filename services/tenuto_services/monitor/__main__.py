"""`python -m tenuto_services.monitor WORKSPACE`, as `up` runs it. A fault ends it, and it is started again."""

import sys
import time
from contextlib import suppress

from tenuto_core import process
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.counts import beat
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent
from tenuto_services.monitor.reading import read_batch

POLL_SECONDS = 1
BEAT_SECONDS = 10


def serve(workspace: Workspace) -> None:
    """It keeps its priority: it writes to the ledger, and requests would wait for it if it were starved meanwhile."""
    ledger, next_beat = open_ledger(workspace), 0.0
    while True:
        more = read_batch(workspace, ledger)
        if time.monotonic() > next_beat:
            with ledger.begin() as connection:
                beat(connection, "monitor")
            next_beat = time.monotonic() + BEAT_SECONDS
        time.sleep(0 if more else POLL_SECONDS)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        process.interrupt_on_signals()
        stop_with_parent()
        serve(Workspace.open(sys.argv[1]))
