"""How much each utterance counts. Filler and repetition must neither dilute an interview nor buy confidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_features.text.language import count_words

FULL_WEIGHT_WORDS = 5
# Without the question, these say nothing. In other languages, only their low weight limits them.
BACKCHANNEL = re.compile(
    r"a+h+|o+h+|u+[hm]+|e+r+m*|h+m+|m+h*m+|huh|y(?:eah|ea|es|ep|up)|no|nope|nah|ok|okay|right|alright|sure|well|so"
    r"|and|but|like|i|see|mean|you|know|thanks?|[嗯啊哦呃额]+"
)


@dataclass(frozen=True, eq=False)
class Speech:
    """The utterances that say something new."""

    vectors: FloatArray  # unit embeddings, shortened in proportion for an utterance of few words: (T, D)
    words: FloatArray  # (T,)

    def running_mean(self) -> FloatArray:
        """The weighted mean embedding after each utterance: (T, D)."""
        return np.asarray(self.vectors.cumsum(0) / np.linalg.norm(self.vectors, axis=1).cumsum()[:, None])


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


def weigh(embeddings: FloatArray, words: FloatArray) -> Speech:
    """From each utterance's unit embedding and its `new_words`."""
    kept = words > 0
    return Speech(embeddings[kept] * np.minimum(words[kept, None] / FULL_WEIGHT_WORDS, 1), words[kept])
