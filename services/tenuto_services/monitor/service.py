"""Reading the ledger's inbox as it fills. Copies take turns."""

import time
from collections.abc import Iterator

from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.counts import beat
from tenuto_core.workspace import Workspace
from tenuto_services.monitor.reading import read_batch

POLL_SECONDS = 1
BEAT_SECONDS = 10


def turns(workspace: Workspace) -> Iterator[None]:
    """It keeps its priority: it writes to the ledger, and requests would wait for it if it were starved meanwhile."""
    ledger, next_beat = open_ledger(workspace), 0.0
    while True:
        more = read_batch(workspace, ledger)
        if time.monotonic() > next_beat:
            with ledger.begin() as connection:
                beat(connection, "monitor")
            next_beat = time.monotonic() + BEAT_SECONDS
        yield
        time.sleep(0 if more else POLL_SECONDS)
