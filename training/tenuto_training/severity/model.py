"""`severity` from a bundle: its members, their calibrator, and when to abstain."""

from collections.abc import Collection, Sequence

import torch

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Interview
from tenuto_core.prediction import TOO_UNCERTAIN, Prediction
from tenuto_core.scale import Scale
from tenuto_features.text.backends import load_encoder
from tenuto_features.text.language import uncovered_language
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle, under
from tenuto_training.scoring import Memo, require_numbers
from tenuto_training.severity.calibration import Calibrator, member_steps
from tenuto_training.severity.network import CausalNetwork
from tenuto_training.severity.regressors import Regressors
from tenuto_training.severity.speech import Speech, new_words, novelty
from tenuto_training.severity.trajectory import describe_trajectory


def reasons_to_abstain(texts: Sequence[str], min_words: int, languages: Collection[str]) -> dict[str, str]:
    """Training leaves out the same interviews that serving abstains on."""
    if (words := new_words(texts, novelty(texts)).sum()) < min_words:
        return {"too_little_speech": f"the participant said {int(words)} new words, and {min_words} are needed"}
    if language := uncovered_language(texts, languages):
        return {
            "language_not_covered": f"much of the text seems to be in `{language}`, which the encoder does not cover"
        }
    return {}


class Blend:
    """Speech to probabilities."""

    def __init__(self, bundle: Bundle) -> None:
        self._regressors = Regressors(**under("regressors", bundle.tensors))
        self._calibrator = Calibrator(**under("calibrator", bundle.tensors))
        self.prior = self._calibrator.prior
        self._networks = []
        for name in bundle.config["networks"]:
            network = CausalNetwork(self._regressors.landmarks.shape[1], bundle.config["hidden"]).eval()
            network.load_state_dict({key: torch.tensor(value) for key, value in under(name, bundle.tensors).items()})
            self._networks.append(network)

    def __call__(self, speech: Speech) -> tuple[FloatArray, FloatArray]:
        """The probabilities after each utterance, (T, K), and the weight that the networks give each, (T,)."""
        with torch.inference_mode():
            batch = torch.from_numpy(speech.rows)[None], torch.tensor([len(speech.words)])
            outputs = torch.cat([network(*batch) for network in self._networks]).mean(0).numpy()
        return self._calibrator(member_steps(outputs, self._regressors(speech), speech)), outputs[:, -1]


class SeverityScorer:
    def __init__(self, bundle: Bundle) -> None:
        self._source = EncoderSource.from_json(bundle.config["encoder"])
        self._min_words, self._max_sd = bundle.config["min_words"], bundle.config["max_sd"]
        self._scale = Scale.parse(bundle.scale)
        self._encoder = load_encoder(self._source)
        self._blend = Blend(bundle)
        require_numbers(self._blend(self._speech(["One pass now, so that the first request is not the slow one."]))[0])

    def predict(self, interview: Interview, trajectory: bool = False, memo: Memo | None = None) -> Prediction:
        texts = [turn.text for turn in interview.turns]
        if reasons := reasons_to_abstain(texts, self._min_words, self._source.languages):
            return Prediction(reasons=reasons)
        speech = self._speech(texts)
        steps, weights = self._blend(speech)
        numbers = distribution.describe(steps[-1], self._scale)
        signals = {"mean": numbers["mean"], "sd": numbers["sd"], "words": float(speech.words.sum())}
        if self._max_sd and numbers["sd"] > self._max_sd:
            words = f"the answer's deviation is above {self._max_sd:g} points"
            return Prediction(reasons={TOO_UNCERTAIN: words}, signals=signals)
        if trajectory:
            numbers |= describe_trajectory(speech.said, steps, weights, self._blend.prior, self._scale)
        return Prediction(numbers, signals=signals)

    def _speech(self, texts: Sequence[str]) -> Speech:
        return Speech.of(texts, self._encoder.embed(texts))
