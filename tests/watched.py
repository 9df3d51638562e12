"""A ledger that serves both models, with made-up answers and labels whose truth is known."""

from dataclasses import asdict

import numpy as np
from prometheus_client import CollectorRegistry
from scipy.stats import binom

from tenuto_core import distribution
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.traffic import Context, add_answer, record_serving
from tenuto_core.prediction import Prediction
from tenuto_core.reference import SIGNALS, Reference
from tenuto_core.scale import Scale
from tenuto_services.metrics import LedgerCollector
from tenuto_services.monitor.health import live_health
from tenuto_services.monitor.reading import catch_up

SCALE, DAY = Scale.parse("phq8"), 86_400
START = 1_767_225_600  # 2026-01-01


class Clinic:
    def __init__(self, workspace, seed=0):
        self.workspace, self.ledger, self.random = workspace, open_ledger(workspace), np.random.default_rng(seed)
        for model in SIGNALS:
            self.serve(model, 1)

    def serve(self, model, version, scale=SCALE, people=300):
        reference = Reference.of([self.signals(model) for _ in range(people)], [False] * people, people)
        record_serving(self.ledger, model, version, scale, asdict(reference))

    def signals(self, model, **shifts):
        return {name: self.random.normal(shifts.get(name, 0)) for name in SIGNALS[model]}

    def prediction(self, model, chance=0.3, **shifts):
        """For `severity`, a binomial forecast."""
        numbers = {"probability": chance, "flag": chance > 0.5, "biomarkers": []}
        if model == "severity":
            numbers = distribution.describe(binom.pmf(range(25), 24, chance), SCALE)
        return Prediction(numbers, signals=self.signals(model, **shifts))

    def answer(self, model="severity", prediction=None, version=1, **context):
        with self.ledger.begin() as connection:
            given = add_answer(connection, model, version, prediction or self.prediction(model), Context(**context))
        return given["prediction_id"]

    def label(self, **fields):
        with self.ledger.begin() as connection:
            add_label(connection, Label(**fields), SCALE)

    def traffic(self, count, model="severity", truth=None, shifts=None, **context):
        """With `truth`, each has a label that is drawn at that function of its forecast's chance."""
        with self.ledger.begin() as connection:
            for chance in self.random.uniform(0.1, 0.7, count).tolist():
                prediction = self.prediction(model, chance, **shifts or {})
                name = add_answer(connection, model, 1, prediction, Context(**context))["prediction_id"]
                if truth:
                    field, trials = ("score", 24) if model == "severity" else ("label", 1)
                    outcome = {field: int(self.random.binomial(trials, truth(chance)))}
                    add_label(connection, Label(prediction_id=name, **outcome), SCALE)

    def health(self, model="severity"):
        catch_up(self.workspace, self.ledger)
        with self.ledger.connect() as connection:
            return live_health(connection)[model]

    def sample(self, name, **labels):
        catch_up(self.workspace, self.ledger)
        (registry := CollectorRegistry()).register(LedgerCollector(self.ledger))
        return registry.get_sample_value(f"tenuto_{name}", labels)


def calibrated(chance):
    return chance
