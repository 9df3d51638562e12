"""`severity` from a bundle: its members, their calibrator, and when to abstain."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_features.text.backends import load_encoder
from tenuto_features.text.language import uncovered_language
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle, under
from tenuto_training.severity.calibration import Calibrator
from tenuto_training.severity.network import Network
from tenuto_training.severity.speech import Speech, new_words, said_words, weigh


def reasons_to_abstain(texts: Sequence[str], min_words: int, languages: Collection[str]) -> dict[str, str]:
    """Training leaves out the same interviews that serving abstains on."""
    if (words := sum(map(said_words, texts))) < min_words:
        return {"too_little_speech": f"the participant said {words:g} words besides filler, and {min_words} are needed"}
    if language := uncovered_language(texts, languages):
        return {
            "language_not_covered": f"much of the text seems to be in `{language}`, which the encoder does not cover"
        }
    return {}


def member_steps(networks: FloatArray, speech: Speech, linear: FloatArray) -> FloatArray:
    """The calibrator's input after each utterance: (T, 2), and D weights then an intercept -> (T, 4)."""
    return np.column_stack([networks, speech.running_mean() @ linear[:-1] + linear[-1], speech.words.cumsum()])


class Blend:
    """Embeddings to probabilities."""

    def __init__(self, bundle: Bundle) -> None:
        self._linear = bundle.tensors["linear"]
        self._calibrator = Calibrator(bundle.tensors["prior"], bundle.tensors["calibration"], bundle.config["horizon"])
        self._networks = []
        for name in bundle.config["networks"]:
            network = Network(len(self._linear) - 1, bundle.config["hidden"]).eval()
            network.load_state_dict({key: torch.tensor(value) for key, value in under(name, bundle.tensors).items()})
            self._networks.append(network)

    def __call__(self, speech: Speech) -> FloatArray:
        """-> (K,)."""
        with torch.inference_mode():
            batch = torch.from_numpy(speech.vectors)[None]
            outputs = torch.cat([network(batch) for network in self._networks]).mean(0).numpy()
        return np.asarray(self._calibrator(member_steps(outputs, speech, self._linear)[-1:])[0])


class SeverityScorer:
    def __init__(self, bundle: Bundle) -> None:
        encoder = bundle.config["encoder"]
        self._source = EncoderSource(encoder["name"], encoder["revision"], tuple(encoder["languages"]))
        self._min_words = bundle.config["min_words"]
        self._scale = Scale.parse(bundle.scale)
        self._encoder = load_encoder(self._source)
        self._blend = Blend(bundle)
        self._blend(self._speech(["One pass now, so that the first request is not the slow one."]))

    def predict(self, interview: Interview) -> Prediction:
        texts = [turn.text for turn in interview.turns]
        if reasons := reasons_to_abstain(texts, self._min_words, self._source.languages):
            return Prediction(reasons=reasons)
        speech = self._speech(texts)
        numbers = distribution.describe(self._blend(speech), self._scale)
        signals = {"mean": numbers["mean"], "sd": numbers["sd"], "words": float(speech.words.sum())}
        return Prediction(numbers, signals=signals)

    def _speech(self, texts: Sequence[str]) -> Speech:
        return weigh(self._encoder.embed(texts), new_words(texts))
