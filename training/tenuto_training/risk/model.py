"""`risk` from a bundle: biomarkers of each voice channel, into a calibrated logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Interview
from tenuto_core.prediction import Prediction
from tenuto_features.biomarkers.families import feature_names, features
from tenuto_features.voice import EXTRACTOR, channel_order
from tenuto_training.bundle import Bundle
from tenuto_training.recalibration import Recalibration
from tenuto_training.scoring import Memo, require_numbers

MAX_DEVIATIONS = 4.0
MAX_BROKEN = 0.2
MAX_LENGTH = 3  # times the longest interview trained on
LARGEST = 5  # contributions in an answer


def families_with(extra: str) -> list[str]:
    """Entropy is always in, and first."""
    return ["entropy"] if extra == "none" else ["entropy", extra]


def is_measured(rows: FloatArray) -> np.ndarray:
    """The utterances with a value in most of the channels that this interview has at all: (T, C) -> (T,).

    One past the end of the recording has a duration and a word count, but no voice.
    """
    finite = np.isfinite(rows)
    return np.asarray(finite.sum(1) > finite.any(0).sum() / 2)


def thinned(rows: FloatArray, most: int) -> FloatArray:
    """At most `most` rows, evenly spread. Entropy rises with length, which must not read as a change of voice."""
    return rows[np.linspace(0, len(rows) - 1, most).round().astype(int)] if len(rows) > most else rows


@dataclass(frozen=True, eq=False)
class Classifier:
    channel: IntArray  # of each feature, (F,). The first features are the channels' entropies
    centre: FloatArray
    spread: FloatArray
    floor: FloatArray  # somewhat below any entropy seen in training, and no limit for other features
    weights: FloatArray
    intercept: FloatArray  # (1,)

    def broken(self, values: FloatArray) -> np.ndarray:
        """Features that are missing or implausible, and all those of a channel whose entropy is: (..., F).

        A constant channel or a stray -999 has that effect.
        """
        plausible = (values >= self.floor) & (np.abs(values - self.centre) <= MAX_DEVIATIONS * self.spread)
        own = ~plausible & ~np.isnan(self.centre)
        return np.asarray(own | own[..., self.channel])

    def deviations(self, values: FloatArray) -> FloatArray:
        """From the training mean, with 0 for a broken feature, which is no evidence: (..., F) -> (..., F)."""
        return np.where(self.broken(values), 0, np.nan_to_num((values - self.centre) / self.spread))

    def logits(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.deviations(values) @ self.weights + self.intercept[0])

    def familiar(self, values: FloatArray) -> bool:
        """Whether enough features are sound, by number and by their weight in the model: (F,)."""
        broken, importance = self.broken(values), self.weights**2
        return bool(broken.mean() <= MAX_BROKEN and importance[broken].sum() <= MAX_BROKEN * importance.sum())

    def drift_signals(self, values: FloatArray, utterances: int) -> dict[str, float]:
        """`biomarkers` is the distance from the training mean, and `entropy` the mean shift, both in deviations."""
        shifts = np.nan_to_num((values - self.centre) / self.spread).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        distance, entropy = np.sqrt(np.mean(shifts**2)), shifts[: self.channel.max() + 1].mean()
        signals = {"biomarkers": float(distance), "entropy": float(entropy), "utterances": utterances}
        if self.familiar(values):
            probability = float(expit(self.logits(values)))
            signals |= {"probability": probability, "uncertainty": min(probability, 1 - probability)}
        return signals


class RiskModel:
    def __init__(self, bundle: Bundle) -> None:
        self._config, self._min_confidence = bundle.config, bundle.config["min_confidence"]
        self.extractor: str | None = bundle.config["extractor"]
        self._classifier, self._recalibration = Classifier(**bundle.tensors), Recalibration.of(bundle)
        self._families = families_with(bundle.config["besides_entropy"])
        self._names = feature_names(bundle.config["channels"], self._families)
        probe = self._features(np.zeros((1, len(bundle.config["channels"]))))  # compiled now, and not in a request
        require_numbers(self._classifier.logits(probe))

    def predict(self, interview: Interview, trajectory: bool = False, memo: Memo | None = None) -> Prediction:
        """There is no trajectory: an entropy needs many utterances."""
        config, acoustics = self._config, interview.acoustics
        if acoustics is None:
            return Prediction(reasons={"no_voice": "; ".join(["the interview has no acoustics", *interview.warnings])})
        rows = self._in_order(acoustics)
        rows = rows[is_measured(rows)]
        if len(rows) < config["min_utterances"]:
            words = f"{len(rows)} utterances have voice measures, and {config['min_utterances']} are needed"
            return Prediction(reasons={"too_little_speech": words})
        if len(rows) > MAX_LENGTH * config["max_utterances"]:
            words = f"{len(rows)} rows, and {config['max_utterances']} at most in training: send a row an utterance"
            return Prediction(reasons={"too_long": words})
        values = self._features(thinned(rows, config["max_utterances"]))
        signals = self._classifier.drift_signals(values, len(rows))
        if "probability" not in signals:
            causes = (
                "another microphone or room"
                if acoustics.extractor == EXTRACTOR
                else "constant or missing channels, other units, or padding"
            )
            words = f"the voice is far from those trained on: look for {causes}"
            return Prediction(reasons={"unfamiliar_voice": words}, signals=signals)

        probability = self._recalibration.chance(signals["probability"])  # the signals stay like their reference
        shares = self._classifier.deviations(values) * self._classifier.weights * self._recalibration.slope
        broken = self._classifier.broken(values)
        biomarkers = [
            {"name": self._names[i], "value": float(values[i]), "contribution": float(shares[i])}
            for i in np.argsort(-np.abs(shares))[:LARGEST]
            if not broken[i] and np.isfinite(values[i])
        ]
        numbers = {"probability": probability, "flag": probability > config["threshold"], "biomarkers": biomarkers}
        unsure = self._min_confidence and max(probability, 1 - probability) < self._min_confidence
        reasons = {"too_uncertain": f"neither label has a probability of {self._min_confidence}"} if unsure else {}
        return Prediction(numbers, reasons, signals)

    def _in_order(self, acoustics: Acoustics) -> FloatArray:
        """Two extractors, or two versions of one, may give different values under the same names."""
        try:
            if self.extractor and acoustics.extractor and acoustics.extractor.casefold() != self.extractor.casefold():
                raise InputError(f"acoustics: these are from {acoustics.extractor}")
            return acoustics.rows[:, channel_order(acoustics.channels, self._config["channels"])]
        except InputError as error:
            own = self.extractor or "one extractor"
            advice = ": to serve recordings, train on audio with `voice: tenuto`" * (acoustics.extractor == EXTRACTOR)
            raise InputError(
                f"{error}: the model was trained on {own}, and takes no other's features{advice}"
            ) from None

    def _features(self, rows: FloatArray) -> FloatArray:
        return features(rows, self._config["channels"], self._families, self._config["bins"])
