"""`tenuto demo`: the whole path, from a synthetic corpus to live endpoints."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from tenuto.client import About, Client
from tenuto.demo.corpus import write_corpus
from tenuto_core.addresses import DEMO
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import keys, open_ledger
from tenuto_core.prediction import MODELS
from tenuto_core.process import progress
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.reading import Reading
from tenuto_services.ports import LOOPBACK, claim_port, free_port
from tenuto_services.supervisor import running
from tenuto_training.pipeline import train
from tenuto_training.release.promotion import promote
from tenuto_training.release.state import history

SOURCE = "synthetic"
USUAL_PORT = 8000
VISITORS = 48
EXAMPLE = ["I lie awake for hours.", "Nothing is fun any more.", "I took the bus here.", "I am exhausted all day."]


@contextmanager
def running_demo(folder: Path, port: int | None) -> Iterator[dict[str, Any]]:
    """Serve for the length of the block, and give the addresses, a key and an answer from each model."""
    port = free_port(USUAL_PORT) if port is None else claim_port(LOOPBACK, port)
    workspace = _workspace(folder)
    corpus = workspace.data(SOURCE)
    progress(f"step 1 of 4: writing a synthetic corpus to {corpus}")
    write_corpus(corpus)
    (corpus / ".gitignore").write_text("*\n")
    ingest(workspace, corpus, Reading(), SOURCE, licence="synthetic interviews, which say nothing of real people")
    progress("step 2 of 4: training")
    train(workspace)
    progress("step 3 of 4: promoting")
    for model in MODELS:  # its test split is too small to clear one version over an earlier demo's
        promote(workspace, model, override_reason="the demo was run again" if history(workspace, model) else None)
    ledger = open_ledger(workspace)
    with suppress(TenutoError):  # an earlier demo's
        keys.revoke_key(ledger, "demo")
    key = keys.create_key(ledger, "demo", ["predict", "label", "review"])
    progress("step 4 of 4: serving")
    with running(workspace, LOOPBACK, port) as addresses:
        request = {"utterances": [{"text": text} for text in EXAMPLE]}
        yield {
            **asdict(addresses),
            "key": key,
            "answers": _send_traffic(workspace, addresses.api, key),
            "request": request,
        }


def _workspace(folder: Path) -> Workspace:
    """A new one, or an earlier demo's. Synthetic interviews must never join a real workspace."""
    workspace = Workspace(folder.resolve())
    if workspace.exists() and workspace.private(DEMO).exists():
        return workspace
    if folder.exists() and any(folder.iterdir()):
        raise TenutoError(f"{folder} is not empty, and is not an earlier demo: give another folder")
    create_workspace(folder).private(DEMO).touch()
    return workspace


def _send_traffic(workspace: Workspace, url: str, key: str) -> dict[str, Any]:
    """Six weeks of new people to look at. Half are retained, and most have a label. Gives the last one's answers."""
    answers = dict[str, Any]()
    with workspace.scratch("demo") as folder, Client(url, key) as client:
        write_corpus(folder, VISITORS, seed=1)
        corpus = open_corpus(folder, Reading())
        for i, (name, labels) in enumerate(corpus.labels.items(), 1):
            interview, person = corpus.recordings[name]().aligned(), f"visitor-{i}"
            at = datetime.now(UTC) - timedelta(weeks=6) * (1 - i / VISITORS)
            about: About = {"person": person, "interviewed_at": at, "retain": i % 2 == 0}
            answers = {"severity": client.severity(interview, **about), "risk": client.risk(interview, **about)}
            if i % 4:
                client.label(person=person, measured_at=at, score=int(labels.score or 0))
    return answers
