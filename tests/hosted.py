"""The API and its models in this process, without Ray."""

from dataclasses import asdict, replace

import numpy as np
from fastapi.testclient import TestClient

from planted import train_severity
from tenuto.demo.corpus import TOPICS
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.keys import create_key
from tenuto_core.ledger.releases import Move, add_move
from tenuto_features.text.backends import load_encoder
from tenuto_services.console import console_routes
from tenuto_services.metrics import metrics_routes
from tenuto_serving.api import build_api
from tenuto_serving.backend import Backend
from tenuto_serving.champion import Champion
from tenuto_training.release.copies import keep_bundle
from tenuto_training.trials import Example

PHRASES = [text for answers in TOPICS.values() for side in answers for text in side]


class Local:
    """An endpoint that does what a replica does."""

    def __init__(self, workspace, model):
        self.workspace, self.model = workspace, model
        self.restart()

    def restart(self):
        self.champion = Champion(self.workspace, self.model)

    async def predict(self, interview, trajectory, pin):
        self.champion.refresh()
        return self.champion.predict(interview, trajectory, pin)

    async def version(self):
        self.champion.refresh()
        return self.champion.version()


def host(workspace, models=None, shadow=None):
    """A client with an admin's key. Its chores run only inside `with`."""
    ledger = open_ledger(workspace)
    models = models or {model: Local(workspace, model) for model in ("severity", "risk")}
    backend = Backend(workspace, ledger, models, shadow)
    headers = {"Authorization": f"Bearer {create_key(ledger, 'test', ['admin'])}"}
    routes = [metrics_routes(ledger), console_routes(backend)]
    client = TestClient(build_api(backend, routes), headers=headers)
    client.backend = backend
    return client


def release(workspace, bundle, version, action="promote"):
    keep_bundle(workspace, bundle, version)
    add_move(open_ledger(workspace), Move(bundle.model, action, version, None, "a test"))


def rows(api, table):
    with api.backend.ledger.connect() as connection:
        return connection.execute(table.select()).all()


def stored(workspace):
    return b"".join(path.read_bytes() for path in workspace.private("").rglob("*") if path.is_file())


def train_on_words(source):
    """A small `severity` on a real encoder."""
    random, encoder, examples = np.random.default_rng(0), load_encoder(source), []
    for i, score in enumerate(random.integers(25, size=40).tolist()):
        texts = [str(random.choice(answers[int(random.random() < score / 24)])) for answers in TOPICS.values()]
        examples.append(Example(f"p{i}", False, encoder.embed(texts), score, texts))
    bundle, _ = train_severity(examples)
    return replace(bundle, config=bundle.config | {"encoder": asdict(source)})
