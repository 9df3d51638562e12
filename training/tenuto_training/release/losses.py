"""What the gate must know of each model: its labels, losses, margins and baselines.

A forecast is a row: for `severity` the probability of each score, and for `risk` the probability and the flag.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.interview import Interview
from tenuto_core.scale import Scale
from tenuto_core.settings import Margins
from tenuto_features.corpus.labels import Labels
from tenuto_training.bundle import Bundle
from tenuto_training.risk.model import is_measured
from tenuto_training.severity.baselines import by_ridge, lengths_of
from tenuto_training.severity.calibration import marginal
from tenuto_training.severity.scores import by_interview

Losses = dict[str, FloatArray]  # `loss`, `error` and `calibration`, each (N,). Overconfidence raises the last


@dataclass(frozen=True)
class Severity:
    scale: Scale
    loss: ClassVar[str] = "crps"

    @property
    def blunder(self) -> float:
        return (self.scale.high - self.scale.low) / 4

    def margins(self, given: Margins) -> dict[str, float]:
        return {"loss": given.crps, "error": given.error, "calibration": given.coverage}

    def target(self, labels: Labels) -> int | None:
        score = labels.score
        return int(score) - self.scale.low if score is not None and self.scale.holds(score) else None

    def length(self, interview: Interview) -> FloatArray | None:
        """None if the interview lacks what the model reads."""
        return lengths_of([turn.text for turn in interview.turns]) if interview.turns else None

    def forecast(self, numbers: Mapping[str, Any]) -> FloatArray:
        return np.array(numbers["probabilities"], float)

    def constant(self, targets: IntArray) -> FloatArray:
        return marginal(targets, len(self.scale.scores))

    def by_length(self, known: FloatArray, targets: IntArray, people: Sequence[str], scored: FloatArray) -> FloatArray:
        return by_ridge(known, targets, np.array(people), scored, len(self.scale.scores))

    def losses(self, forecasts: FloatArray, targets: IntArray) -> Losses:
        each = by_interview(forecasts, targets)
        return {"loss": each["crps"], "error": each["error"], "calibration": 0.9 - each["pit_90"]}


@dataclass(frozen=True)
class Risk:
    scale: Scale
    loss: ClassVar[str] = "brier"
    blunder: ClassVar[float] = 0.75

    def margins(self, given: Margins) -> dict[str, float]:
        return {"loss": given.brier, "error": given.risk_error, "calibration": given.risk_calibration}

    def target(self, labels: Labels) -> int | None:
        return None if (positive := labels.positive(self.scale.cutoff)) is None else int(positive)

    def length(self, interview: Interview) -> FloatArray | None:
        voice = interview.acoustics
        return np.log1p([is_measured(voice.rows).sum()]) if voice and len(voice.rows) else None

    def forecast(self, numbers: Mapping[str, Any]) -> FloatArray:
        return np.array([numbers["probability"], numbers["flag"]], float)

    def constant(self, targets: IntArray) -> FloatArray:
        prevalence = marginal(targets, 2)[1]
        return np.array([prevalence, prevalence > 0.5])

    def by_length(self, known: FloatArray, targets: IntArray, people: Sequence[str], scored: FloatArray) -> FloatArray:
        centre, spread = known.mean(), max(float(known.std()), 1e-3)
        fitted = LogisticRegression().fit((known - centre) / spread, targets)
        probabilities = fitted.predict_proba((scored - centre) / spread)[:, 1]
        return np.column_stack([probabilities, probabilities > 0.5])

    def losses(self, forecasts: FloatArray, targets: IntArray) -> Losses:
        """A calibrated probability p promises a Brier score of p(1 - p)."""
        p, flags = forecasts.T
        brier = (p - targets) ** 2
        return {"loss": brier, "error": np.abs(flags - targets), "calibration": brier - p * (1 - p)}


Task = Severity | Risk


def task_of(bundle: Bundle) -> Task:
    return (Risk if bundle.model == "risk" else Severity)(Scale.parse(bundle.scale))
