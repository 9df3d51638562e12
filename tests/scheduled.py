"""A clinic whose scheduler is run by hand. Its pipeline runs the same stages in this process, without DVC or Ray."""

import shutil
import time
from collections import Counter
from dataclasses import replace

from sqlalchemy import select

from clinics import voice_request, voices, write_voices
from hosted import host
from planted import configure
from tenuto_core import versioning
from tenuto_core.hashing import folder_hash
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.lessons import fates_of
from tenuto_core.ledger.tables import lessons
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.store import read_records
from tenuto_services.monitor.reading import catch_up
from tenuto_services.scheduler import cycle
from tenuto_services.scheduler.state import count_labels, retraining_state
from tenuto_services.scheduler.triggers import due
from tenuto_training import pipeline
from tenuto_training.pipeline import audit, features, models
from tenuto_training.release.promotion import promote
from tenuto_training.release.state import Release
from tenuto_training.trials import sweep_here

OWN = voices(50, seed=0)
QUICK = {"seeds": [0], "folds": 3, "besides_entropy": "[none]", "c": [1.0]}


def train_in_this_process(monkeypatch):
    def reproduce(workspace, *_):
        for stage in (audit.audit, features.acoustics, models.risk):
            stage(workspace)

    def tracked(workspace, model, examples, trainer):
        bundle, held_out = trainer(sweep_here)
        lineage = {"run_id": "from-another-store", "data_hash": folder_hash(workspace.data("raw"), "*.json")}
        return replace(bundle, lineage=lineage), held_out

    monkeypatch.setattr(versioning, "commit_raw_data", lambda *_: None)
    monkeypatch.setattr(pipeline, "reproduce", reproduce)
    monkeypatch.setattr(models, "_tracked", tracked)


def found(empty, folder):
    """A workspace with the corpus `OWN`, on which version 1 of `risk` is trained and promoted."""
    workspace = Workspace(shutil.copytree(empty.root, folder / "clinic"))
    workspace = configure(workspace, retain="true", min_labels=20, **QUICK)
    ingest(workspace, write_voices(folder / "own", OWN), Reading())
    pipeline.train(workspace, ["risk"])
    promote(workspace, "risk", 1)
    return workspace


class Ward:
    def __init__(self, workspace):
        self.workspace, self.ledger, self.api = workspace, open_ledger(workspace), host(workspace)

    def set(self, **settings):
        self.workspace = configure(self.workspace, **settings)

    def post(self, route, **body):
        return self.api.post(f"/v1/{route}", json=body).raise_for_status().json()

    def send(self, people, names=None, labelled=True, **fields):
        """Voices to `risk`. Gives the ids of the answers."""
        named = zip(people, names or [None] * len(people), strict=True)
        ids = [self.post("risk", **voice_request(rows, person=n, **fields))["prediction_id"] for (_, rows), n in named]
        with self.ledger.begin() as connection:
            for name, (label, _) in zip(ids, people, strict=True) if labelled else ():
                add_label(connection, Label(label=label, prediction_id=name), self.workspace.settings.scale)
        return ids

    def poll(self):
        catch_up(self.workspace, self.ledger)
        count_labels(self.workspace, self.ledger)

    def due(self, later=0):
        """Each task's action and trigger, so many seconds from now."""
        self.poll()
        with self.ledger.connect() as connection:
            tasks = due(connection, self.workspace.settings, time.time() + later)
        return [(task.action, task.trigger) for task in tasks]

    def run(self, asked=False, **options):
        """As the service would, or else as `tenuto retrain`."""
        self.poll()
        return cycle.retrain(self.workspace, asked, **options)

    def counts(self, model="risk"):
        self.poll()
        with self.ledger.connect() as connection:
            rows = connection.scalars(select(lessons.c.fate).filter_by(model=model))
            assert fates_of(connection, model) == Counter(rows)  # the running totals
            return retraining_state(connection)["models"][model]

    def metric(self, series):
        self.poll()
        lines = (line.rpartition(" ") for line in self.api.get("/metrics").text.splitlines())
        return next(float(value) for name, _, value in lines if name == f"tenuto_{series}")

    def champion(self, model="risk"):
        return Release.open(self.workspace, model).champion

    def stored(self, source="traffic"):
        return [record for record in read_records(self.workspace.data("raw")) if record.source == source]
