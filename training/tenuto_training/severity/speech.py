"""How much each utterance counts. Filler and repetition must neither dilute an interview nor buy confidence."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.sparse import csr_array

from tenuto_core.arrays import FloatArray
from tenuto_features.text.grams import character_grams
from tenuto_features.text.language import count_words, tokens

# Without the question, these say nothing. In other languages, only their low weight limits them.
BACKCHANNEL = re.compile(
    r"a+h+|o+h+|u+[hm]+|e+r+m*|h+m+|m+h*m+|huh|y(?:eah|ea|es|ep|up)|no|nope|nah|ok|okay|right|alright|sure|well|so"
    r"|and|but|like|i|see|mean|you|know|thanks?|[嗯啊哦呃额]"
)
NEGATIONS = frozenset({"no", "nope", "nah"})  # beside other words, these are no filler
RUN = 5  # words


@dataclass(frozen=True, eq=False)
class Speech:
    """The utterances that say something new."""

    vectors: FloatArray  # unit embeddings: (T, D)
    texts: Sequence[str]
    words: FloatArray  # (T,)
    novelty: FloatArray  # (T,)
    said: np.ndarray  # which of all the participant's utterances these are

    @classmethod
    def of(cls, texts: Sequence[str], embeddings: FloatArray) -> Speech:
        """From all of the participant's utterances, at least one of which says something."""
        talk = Talk(texts)
        return talk.speech(unit(embeddings[np.flatnonzero(talk.words)]))

    @cached_property
    def grams(self) -> csr_array:
        return character_grams(self.texts)

    @property
    def weights(self) -> FloatArray:
        """A long utterance says more than a short one, but less than in proportion: (T,)."""
        return np.sqrt(self.words)

    @property
    def topic(self) -> FloatArray:
        """The direction of the weighted mean embedding: (D,)."""
        return np.asarray(unit(self.weights[None] @ self.vectors)[0])

    @property
    def rows(self) -> FloatArray:
        """What a network reads: (T, D + 1)."""
        return np.column_stack([self.vectors, self.weights])


class Talk:
    """All of the participant's utterances so far, with the share of each that is new, and its new words."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts: list[str] = []
        self.novelty: list[float] = []
        self.words: list[float] = []
        self._seen: set[tuple[str, ...]] = set()
        self.extend(texts)

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.texts.append(text)
            self.novelty.append(share := self._new_share(text))
            self.words.append(round(share * count_words(text), 9))  # five words must not add up to 4.999

    def telling(self) -> list[str]:
        """Those that say something new."""
        return list(compress(self.texts, self.words))

    def speech(self, vectors: FloatArray) -> Speech:
        """With the unit embeddings of the `telling` ones."""
        words, novelty = np.array([self.words, self.novelty], np.float32)
        return Speech(vectors, self.telling(), words[words > 0], novelty[words > 0], words > 0)

    def _new_share(self, text: str) -> float:
        """It is 0 for a backchannel, such as "um, yeah, okay".

        Filler aside, words are old if they are an earlier utterance again, or open with one, as captions that grow do,
        or are in a run that was said before.
        """
        said = tuple(token for token in tokens(text) if token in NEGATIONS or not BACKCHANNEL.fullmatch(token))
        if NEGATIONS.issuperset(said):
            return 0
        runs = [said[start : start + RUN] for start in range(len(said) - RUN + 1)]
        old = {at for start, run in enumerate(runs) if run in self._seen for at in range(start, start + RUN)}
        old.update(*(range(end) for end in range(1, min(RUN, len(said) + 1)) if said[:end] in self._seen))
        self._seen.update(runs or [said])
        return 1 - len(old) / len(said)


def unit(embeddings: FloatArray) -> FloatArray:
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))


def carried_forward(said: np.ndarray, steps: FloatArray, opening: FloatArray) -> FloatArray:
    """From a row for each utterance that said something to one for every utterance. Filler changes nothing."""
    return np.vstack([opening, steps]).take(said.cumsum(), axis=0)
