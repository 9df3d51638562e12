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

MAX_DEVIATIONS = 4.0
MAX_BROKEN = 0.2
MAX_LENGTH = 3  # times the longest interview trained on
MIN_DEVIATION = 0.01  # nats; a channel that hardly varied in training is not magnified
LARGEST = 5  # contributions in an answer


def measured(rows: FloatArray) -> FloatArray:
    """The utterances with a value in most of the channels that this interview has at all: (T, C) -> (T', C).

    One past the end of the recording has a duration and a word count, but no voice.
    """
    finite = np.isfinite(rows)
    return rows.compress(finite.sum(1) > finite.any(0).sum() / 2, axis=0)


def thinned(rows: FloatArray, most: int) -> FloatArray:
    """At most `most` rows, evenly spread. Entropy rises with length, which must not read as a change of voice."""
    return rows[np.linspace(0, len(rows) - 1, most).round().astype(int)] if len(rows) > most else rows


@dataclass(frozen=True, eq=False)
class Classifier:
    centre: FloatArray  # (C,)
    spread: FloatArray
    floor: FloatArray  # somewhat below any entropy seen in training
    weights: FloatArray
    intercept: FloatArray  # (1,)

    def broken(self, entropies: FloatArray) -> np.ndarray:
        """Channels that are missing, or implausible, as a constant one or a stray -999 makes them: (..., C)."""
        plausible = (entropies >= self.floor) & (np.abs(entropies - self.centre) <= MAX_DEVIATIONS * self.spread)
        return np.asarray(~plausible & ~np.isnan(self.centre))

    def deviations(self, entropies: FloatArray) -> FloatArray:
        """From the training mean, with 0 for a broken channel, which is no evidence: (..., C) -> (..., C)."""
        return np.where(self.broken(entropies), 0, np.nan_to_num((entropies - self.centre) / self.spread))

    def logits(self, entropies: FloatArray) -> FloatArray:
        return np.asarray(self.deviations(entropies) @ self.weights + self.intercept[0])

    def familiar(self, entropies: FloatArray) -> bool:
        """Whether enough channels are sound, by number and by their weight in the model: (C,)."""
        broken, importance = self.broken(entropies), self.weights**2
        return bool(broken.mean() <= MAX_BROKEN and importance[broken].sum() <= MAX_BROKEN * importance.sum())


class RiskModel:
    def __init__(self, bundle: Bundle) -> None:
        self._config = bundle.config
        self._classifier = Classifier(**bundle.tensors)

    def predict(self, interview: Interview, trajectory: bool = False) -> Prediction:
        """There is no trajectory: an entropy needs many utterances."""
        config, acoustics = self._config, interview.acoustics
        if acoustics is None:
            return Prediction(reasons={"no_voice": "the interview has no acoustics"})
        rows = measured(acoustics.rows[:, channel_order(acoustics.channels, config["channels"])])
        if len(rows) < config["min_utterances"]:
            words = f"{len(rows)} utterances have voice measures, and {config['min_utterances']} are needed"
            return Prediction(reasons={"too_little_speech": words})
        if len(rows) > MAX_LENGTH * config["max_utterances"]:
            words = f"{len(rows)} rows, and {config['max_utterances']} at most in training: send a row an utterance"
            return Prediction(reasons={"too_long": words})
        entropies = shannon_entropy(thinned(rows, config["max_utterances"]), config["bins"])
        if not self._classifier.familiar(entropies):
            words = "the voice is far from those trained on: look for constant or missing channels, or padding"
            return Prediction(reasons={"unfamiliar_voice": words})

        probability = float(expit(self._classifier.logits(entropies)))
        shares = self._classifier.deviations(entropies) * self._classifier.weights
        broken = self._classifier.broken(entropies)
        biomarkers = [
            {"name": f"entropy.{config['channels'][i]}", "value": float(entropies[i]), "contribution": float(shares[i])}
            for i in np.argsort(-np.abs(shares))[:LARGEST]
            if not broken[i] and np.isfinite(entropies[i])
        ]
        numbers = {"probability": probability, "flag": probability > config["threshold"], "biomarkers": biomarkers}
        return Prediction(numbers, signals={"probability": probability, "utterances": len(rows)})
