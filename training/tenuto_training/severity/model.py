"""`severity` from a bundle: its members, their calibrator, and when to abstain."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import torch

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_features.text.backends import load_encoder
from tenuto_features.text.grams import character_grams
from tenuto_features.text.language import uncovered_language
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle, under
from tenuto_training.recalibration import Recalibration
from tenuto_training.scoring import Memo, require_numbers
from tenuto_training.severity.calibration import Calibrator, member_steps
from tenuto_training.severity.network import CausalNetwork
from tenuto_training.severity.regressors import Regressors
from tenuto_training.severity.speech import Speech, Talk, unit
from tenuto_training.severity.trajectory import describe_trajectory, trace

PROBE = "One pass now, so that the first request is not the slow one."


@dataclass
class Progress:
    """What is known of an interview so far. Nothing here changes when more is said."""

    talk: Talk = field(default_factory=Talk)
    languages: dict[str, str] = field(default_factory=dict)  # by text
    # In blocks, for the utterances that say something new: their unit embeddings, and the regressors' scores.
    vectors: list[FloatArray] = field(default_factory=list)
    scores: list[FloatArray] = field(default_factory=list)


def reasons_to_abstain(
    talk: Talk, min_words: int, covered: Collection[str], languages: dict[str, str] | None = None
) -> dict[str, str]:
    """Training leaves out the same interviews that serving abstains on."""
    if (words := sum(talk.words)) < min_words:
        return {"too_little_speech": f"the participant said {int(words)} new words, and {min_words} are needed"}
    if language := uncovered_language(talk.texts, covered, languages):
        return {
            "language_not_covered": f"much of the text seems to be in `{language}`, which the encoder does not cover"
        }
    return {}


def drift_signals(speech: Speech, centre: FloatArray, probabilities: FloatArray, scale: Scale) -> dict[str, float]:
    """`embedding` is the cosine distance from `centre`, the mean topic of the interviews trained on."""
    mean, sd = distribution.moments(probabilities, scale)
    distance = 1 - speech.topic @ centre / np.linalg.norm(centre)
    return {"embedding": float(distance), "words": float(speech.words.sum()), "mean": float(mean), "sd": float(sd)}


class Blend:
    """Speech to probabilities."""

    def __init__(self, bundle: Bundle) -> None:
        self.regressors = Regressors(**under("regressors", bundle.tensors))
        self._calibrator = Calibrator(**under("calibrator", bundle.tensors))
        self.prior = self._calibrator.prior
        self._networks = []
        for name in bundle.config["networks"]:
            network = CausalNetwork(self.regressors.landmarks.shape[1], bundle.config["hidden"]).eval()
            network.load_state_dict({key: torch.tensor(value) for key, value in under(name, bundle.tensors).items()})
            self._networks.append(network)

    def __call__(self, speech: Speech, scores: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
        """The probabilities after each utterance, (T, K), and the weight that the networks give each, (T,)."""
        with torch.inference_mode():
            batch = torch.from_numpy(speech.rows)[None], torch.tensor([len(speech.words)])
            outputs = torch.cat([network(*batch) for network in self._networks]).mean(0).numpy()
        return self._calibrator(member_steps(outputs, self.regressors(speech, scores), speech)), outputs[:, -1]


class SeverityScorer:
    def __init__(self, bundle: Bundle) -> None:
        self._source = EncoderSource.from_json(bundle.config["encoder"])
        self._min_words, self._max_sd = bundle.config["min_words"], bundle.config["max_sd"]
        self._scale, self._recalibration = Scale.parse(bundle.scale), Recalibration.of(bundle)
        self._encoder = load_encoder(self._source)
        self._blend, self._centre = Blend(bundle), bundle.tensors["centre"]
        uncovered_language([PROBE], self._source.languages)
        require_numbers(self._blended(Progress(Talk([PROBE])))[1])

    def predict(self, interview: Interview, trajectory: bool = False, memo: Memo | None = None) -> Prediction:
        texts, memo = [turn.text for turn in interview.turns], {} if memo is None else memo
        progress: Progress = memo.pop("progress", None) or Progress()
        if texts[: len(progress.talk.texts)] != progress.talk.texts:
            progress = Progress()
        progress.talk.extend(texts[len(progress.talk.texts) :])
        prediction = self._predict(progress, trajectory)
        memo["progress"] = progress  # only now, so that work which failed halfway is not built on
        return prediction

    def _predict(self, progress: Progress, trajectory: bool) -> Prediction:
        if reasons := reasons_to_abstain(progress.talk, self._min_words, self._source.languages, progress.languages):
            return Prediction(reasons=reasons)
        speech, steps, weights = self._blended(progress)
        signals = drift_signals(speech, self._centre, steps[-1], self._scale)  # as its reference is, unrecalibrated
        steps, prior = self._recalibration(steps), self._recalibration(self._blend.prior)
        numbers = distribution.describe(steps[-1], self._scale)
        if self._max_sd and numbers["sd"] > self._max_sd:
            words = f"the answer's deviation is above {self._max_sd:g} points"
            return Prediction(numbers, {"too_uncertain": words}, signals)
        if trajectory:
            numbers |= describe_trajectory(speech.said, steps, weights, prior, self._scale)
        return Prediction(numbers, signals=signals, trace=trace(speech.said, steps, prior, self._scale))

    def _blended(self, progress: Progress) -> tuple[Speech, FloatArray, FloatArray]:
        """Only what is new since last time is embedded, and filler never is."""
        if new := progress.talk.telling()[sum(map(len, progress.vectors)) :]:
            progress.vectors.append(vectors := unit(self._encoder.embed(new)))
            progress.scores.append(self._blend.regressors.each(vectors, character_grams(new)))
        speech = progress.talk.speech(np.concatenate(progress.vectors))
        return speech, *self._blend(speech, np.concatenate(progress.scores))
