"""`risk` from a bundle: entropy of each voice channel, into a calibrated logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction
from tenuto_features.biomarkers.entropy import shannon_entropy
from tenuto_features.voice import channel_order
from tenuto_training.bundle import Bundle

MAX_DEVIATIONS = 4.0  # no one channel can carry an answer further than this
MIN_DEVIATION = 0.01  # nats; a channel that hardly varied in training is not magnified
LARGEST = 5  # contributions in an answer


def measured(rows: FloatArray) -> FloatArray:
    """The utterances with a value in most of the channels that this interview has at all: (T, C) -> (T', C).

    One past the end of the recording has a duration and a word count, but no voice.
    """
    finite = np.isfinite(rows)
    return rows.compress(finite.sum(1) > finite.any(0).sum() / 2, axis=0)


@dataclass(frozen=True, eq=False)
class Classifier:
    centre: FloatArray  # (C,)
    spread: FloatArray
    weights: FloatArray
    intercept: FloatArray  # (1,)

    def deviations(self, entropies: FloatArray) -> FloatArray:
        """From the training mean, with 0 for a missing channel: (..., C) -> (..., C)."""
        return np.nan_to_num((entropies - self.centre) / self.spread).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    def logits(self, entropies: FloatArray) -> FloatArray:
        return np.asarray(self.deviations(entropies) @ self.weights + self.intercept[0])

    def distance(self, entropies: FloatArray) -> FloatArray:
        """How unlike the training voices: root mean square deviation, a missing channel being the most there is."""
        lost = np.isnan(entropies) & ~np.isnan(self.centre)
        return np.asarray(np.sqrt((np.where(lost, MAX_DEVIATIONS, self.deviations(entropies)) ** 2).mean(-1)))


class RiskModel:
    def __init__(self, bundle: Bundle) -> None:
        self._config = bundle.config
        self._classifier = Classifier(**bundle.tensors)

    def predict(self, interview: Interview) -> Prediction:
        config, acoustics = self._config, interview.acoustics
        if acoustics is None:
            return Prediction(reasons={"no_voice": "the interview has no acoustics"})
        rows = measured(acoustics.rows[:, channel_order(acoustics.channels, config["channels"])])
        if len(rows) < config["min_utterances"]:
            words = f"{len(rows)} utterances have voice measures, and {config['min_utterances']} are needed"
            return Prediction(reasons={"too_little_speech": words})
        entropies = shannon_entropy(rows, config["bins"])
        if self._classifier.distance(entropies) > config["max_distance"]:
            words = "the voice is far from those trained on: look for constant or missing channels, or padding"
            return Prediction(reasons={"unfamiliar_voice": words})

        probability = float(expit(self._classifier.logits(entropies)))
        shares = self._classifier.deviations(entropies) * self._classifier.weights
        biomarkers = [
            {"name": f"entropy.{config['channels'][i]}", "value": float(entropies[i]), "contribution": float(shares[i])}
            for i in np.argsort(-np.abs(shares))[:LARGEST]
            if np.isfinite(entropies[i])
        ]
        numbers = {"probability": probability, "flag": probability > config["threshold"], "biomarkers": biomarkers}
        return Prediction(numbers, signals={"probability": probability, "utterances": len(rows)})
