"""How much each utterance counts. Filler and repetition must neither dilute an interview nor buy confidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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
    grams: csr_array
    words: FloatArray  # (T,)
    novelty: FloatArray  # (T,)
    said: np.ndarray  # which of all the participant's utterances these are

    @classmethod
    def of(cls, texts: Sequence[str], embeddings: FloatArray) -> "Speech":
        """From all of the participant's utterances, at least one of which says something."""
        words = new_words(texts, shares := novelty(texts))
        kept = np.flatnonzero(words)
        vectors = embeddings[kept] / np.linalg.norm(embeddings[kept], axis=1, keepdims=True)
        return cls(vectors, character_grams([texts[i] for i in kept.tolist()]), words[kept], shares[kept], words > 0)

    @property
    def weights(self) -> FloatArray:
        """A long utterance says more than a short one, but less than in proportion: (T,)."""
        return np.sqrt(self.words)

    @property
    def rows(self) -> FloatArray:
        """What a network reads: (T, D + 1)."""
        return np.column_stack([self.vectors, self.weights])


def novelty(texts: Sequence[str]) -> FloatArray:
    """The share of each utterance that is new: (T,). It is 0 for a backchannel, such as "um, yeah, okay".

    Filler aside, words are old if they are an earlier utterance again, or open with one, as captions that grow do, or
    are in a run that was said before.
    """
    shares, seen = np.zeros(len(texts), np.float32), set[tuple[str, ...]]()
    for i, text in enumerate(texts):
        said = tuple(token for token in tokens(text) if token in NEGATIONS or not BACKCHANNEL.fullmatch(token))
        if NEGATIONS.issuperset(said):
            continue
        runs = [said[start : start + RUN] for start in range(len(said) - RUN + 1)]
        old = {at for start, run in enumerate(runs) if run in seen for at in range(start, start + RUN)}
        old.update(*(range(end) for end in range(1, min(RUN, len(said) + 1)) if said[:end] in seen))
        shares[i] = 1 - len(old) / len(said)
        seen.update(runs or [said])
    return shares


def new_words(texts: Sequence[str], shares: FloatArray) -> FloatArray:
    """From each utterance's `novelty`: (T,)."""
    return shares * np.array([count_words(text) for text in texts], np.float32)


def carried_forward(said: np.ndarray, steps: FloatArray, opening: FloatArray) -> FloatArray:
    """From a row for each utterance that said something to one for every utterance. Filler changes nothing."""
    return np.vstack([opening, steps]).take(said.cumsum(), axis=0)
