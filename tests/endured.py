"""A stocked workspace, and traffic for it."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import psutil

from hosted import PHRASES
from planted import CHANNELS, voice
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.keys import create_key
from tenuto_core.workspace import Workspace
from tenuto_training.registry import Registry
from tenuto_training.release.promotion import promote

VOICE = {"channels": CHANNELS, "rows": voice(np.random.default_rng(0), True).tolist()}
BODIES = {"severity": {"utterances": [{"text": text} for text in PHRASES[:20]]}, "risk": {"acoustics": VOICE}}


@dataclass
class Clinic:
    workspace: Workspace
    key: str

    def rows(self, table):
        with open_ledger(self.workspace).connect() as connection:
            return connection.execute(table.select()).all()

    def register(self, bundle, name):
        replace(bundle, lineage={"run_id": name}).save(self.workspace.bundle(bundle.model))
        return Registry(self.workspace).register(self.workspace.bundle(bundle.model))[0]


def stock(empty, folder, *bundles):
    """Version 1 of each is the champion, and version 2 the challenger."""
    workspace = Workspace(shutil.copytree(empty.root, folder))
    clinic = Clinic(workspace, create_key(open_ledger(workspace), "ward", ["predict", "label", "review"]))
    for bundle in bundles:
        for name in ("first", "second"):
            clinic.register(bundle, name)
        promote(workspace, bundle.model, 1, "a test")
    return clinic


class Load(list):
    """Calls each sender again and again, on a thread of its own, and gathers what they return. An error is raised."""

    def __init__(self, *senders):
        self.stopping, self.threads = threading.Event(), ThreadPoolExecutor(len(senders))
        self.running = [self.threads.submit(self._repeat, send) for send in senders]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopping.set()
        for each in self.running:
            each.result()

    def _repeat(self, send):
        while not self.stopping.is_set():
            self.append(send())


def processes(pid, words=""):
    """Those under `up` with these words in their command."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * (words in " ".join(child.cmdline()))
    return found
