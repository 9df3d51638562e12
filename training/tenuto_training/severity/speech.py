"""How much each utterance counts. Filler and repetition must neither dilute an interview nor buy confidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tenuto_core.arrays import FloatArray
from tenuto_features.text.grams import character_grams
from tenuto_features.text.language import count_words

# Without the question, these say nothing. In other languages, only their low weight limits them.
BACKCHANNEL = re.compile(
    r"a+h+|o+h+|u+[hm]+|e+r+m*|h+m+|m+h*m+|huh|y(?:eah|ea|es|ep|up)|no|nope|nah|ok|okay|right|alright|sure|well|so"
    r"|and|but|like|i|see|mean|you|know|thanks?|[嗯啊哦呃额]+"
)


@dataclass(frozen=True, eq=False)
class Speech:
    """The utterances that say something new."""

    vectors: FloatArray  # unit embeddings: (T, D)
    grams: csr_array
    words: FloatArray  # (T,)
    said: np.ndarray  # which of all the participant's utterances these are

    @classmethod
    def of(cls, texts: Sequence[str], embeddings: FloatArray) -> "Speech":
        """From all of the participant's utterances, at least one of which says something."""
        words = new_words(texts)
        kept = np.flatnonzero(words)
        vectors = embeddings[kept] / np.linalg.norm(embeddings[kept], axis=1, keepdims=True)
        return cls(vectors, character_grams([texts[i] for i in kept.tolist()]), words[kept], words > 0)

    @property
    def weights(self) -> FloatArray:
        """A long utterance says more than a short one, but less than in proportion: (T,)."""
        return np.sqrt(self.words)

    @property
    def rows(self) -> FloatArray:
        """What a network reads: (T, D + 1)."""
        return np.column_stack([self.vectors, self.weights])


def said_words(text: str) -> float:
    """An utterance's words, or 0 if it is all backchannel, such as "um, yeah, okay"."""
    return 0 if all(map(BACKCHANNEL.fullmatch, re.findall(r"\w+", text.casefold()))) else count_words(text)


def new_words(texts: Sequence[str]) -> FloatArray:
    """Each utterance's `said_words`, or 0 if it repeats an earlier one: (T,)."""
    words, seen = np.zeros(len(texts), np.float32), set()
    for i, text in enumerate(texts):
        if (letters := re.sub(r"\W+", "", text.casefold())) not in seen:
            seen.add(letters)
            words[i] = said_words(text)
    return words


def carried_forward(said: np.ndarray, steps: FloatArray, opening: FloatArray) -> FloatArray:
    """From a row for each utterance that said something to one for every utterance. Filler changes nothing."""
    return np.vstack([opening, steps]).take(said.cumsum(), axis=0)
