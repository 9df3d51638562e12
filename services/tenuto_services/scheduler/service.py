"""Watching for a reason to retrain. Each run is a process of its own, so that nothing heavy stays loaded."""

import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

from sqlalchemy import Engine

from tenuto_core import process
from tenuto_core.errors import BusyError, OutageError, TenutoError
from tenuto_core.ledger import open_ledger, turn
from tenuto_core.ledger.counts import beat
from tenuto_core.ledger.retrainings import unfinished_run
from tenuto_core.workspace import Workspace
from tenuto_services.care.erasure import erase_listed, has_more_to_erase
from tenuto_services.scheduler.state import count_labels
from tenuto_services.scheduler.triggers import LOCK, due

POLL_SECONDS = 5
ERASE_RETRY_SECONDS = 600
LONGEST_WAIT = 3600  # seconds, after runs that died before they could record it


def turns(workspace: Workspace) -> Iterator[None]:
    """With settings that cannot be read there is no heartbeat, which raises an alert."""
    ledger, deaths, not_before, erase_from = open_ledger(workspace), 0, 0.0, 0.0
    while True:
        workspace = Workspace(workspace.root)  # with params.yaml as it is now
        has_work = _poll(workspace, ledger)
        if workspace.addresses.storage and time.monotonic() > erase_from and not _erase(workspace):
            erase_from = time.monotonic() + ERASE_RETRY_SECONDS
        yield
        if has_work and time.monotonic() > not_before and _is_free(workspace):
            deaths = deaths + 1 if (yield from _run(workspace, ledger)) else 0
            not_before = time.monotonic() + min(POLL_SECONDS * (2**deaths - 1), LONGEST_WAIT)
        time.sleep(POLL_SECONDS)


def _poll(workspace: Workspace, ledger: Engine) -> bool:
    """Whether there is work."""
    count_labels(workspace, ledger, meanwhile=lambda: _beat(ledger))
    _beat(ledger)
    with ledger.connect() as connection:
        return bool(unfinished_run(connection) or due(connection, workspace.settings, time.time()))


def _erase(workspace: Workspace) -> bool:
    """Whoever was erased in another clone. False if that failed, as it does while a remote or MLflow is down."""
    try:
        if has_more_to_erase(workspace) and _is_free(workspace):
            erase_listed(workspace)
    except OutageError:
        raise
    except TenutoError as error:
        print(process.FAILURE + str(error), file=sys.stderr, flush=True)
        return isinstance(error, BusyError)
    return True


def _is_free(workspace: Workspace) -> bool:
    """Of another copy's run, and of a `retrain`, `train` or `ingest` that someone is running."""
    with suppress(BusyError), turn(workspace, LOCK, ""), workspace.lock("pipeline", ""):
        return True
    return False


def _run(workspace: Workspace, ledger: Engine) -> Generator[None, None, int]:
    """Gives its exit code. It ends when its input closes, and whatever it leaves running is ended here.

    An outage of the ledger ends it too, since its lock has gone and another copy may take the run over.
    """
    command = [sys.executable, "-P", "-m", str(__package__), str(workspace.root)]
    with process.owning_children():
        child = subprocess.Popen(command, stdin=subprocess.PIPE)
        while child.poll() is None:
            time.sleep(POLL_SECONDS)
            with suppress(BusyError):
                _poll(workspace, ledger)
            yield
    process.interrupt_on_signals()
    return child.returncode


def _beat(ledger: Engine) -> None:
    with ledger.begin() as connection:
        beat(connection, "scheduler")
