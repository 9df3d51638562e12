"""What one speaker said. WhisperX hears their turns alone, end to end, so no one else's words can get in."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Utterance
from tenuto_features.formats.audio import RATE, Samples
from tenuto_features.formats.markup import spoken
from tenuto_features.formats.turns import Piece, join_turns
from tenuto_features.speech.timeline import FRAME_RATE, HOP, Mask, runs
from tenuto_features.speech.transcriber import Transcriber

GAP = 50  # frames of silence, at most, in place of what is cut out
SHORTEST = 20  # frames
# A title goes with its name, so that its full stop ends no sentence. Scripts with no spaces break at punctuation.
WORD = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|St|Prof)\. )?[^\s\u3002\uff0c\uff01\uff1f]+[\u3002\uff0c\uff01\uff1f]*")
NOTE = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[\u266a\u266b]")  # as in "(wind blowing)"
# Past these, a decoding has failed: Whisper doubted it, or it is a loop, or the aligner cannot hear its letters.
MIN_LOG_PROBABILITY, MAX_COMPRESSION, MIN_FIT = -0.8, 2.4, 0.4
MOSTLY = 0.5


def transcribe(samples: Samples, mask: Mask, transcriber: Transcriber) -> tuple[list[Utterance], list[str]]:
    """A sentence an utterance, also broken at pauses, with no speaker; and warnings."""
    spans = runs(mask)
    spans = spans[spans[:, 1] - spans[:, 0] >= SHORTEST]
    lengths = spans[:, 1] - spans[:, 0] + np.append(np.minimum(spans[1:, 0] - spans[:-1, 1], GAP), 0)
    places, spliced = lengths.cumsum() - lengths, np.zeros(lengths.sum() * HOP, np.float32)
    for (start, end), place in zip(spans * HOP, places * HOP, strict=True):
        spliced[place : place + len(samples[start:end])] = samples[start:end]
    if not (peak := max(spliced.max(initial=0), -spliced.min(initial=0))):
        return [], []
    spliced /= peak
    heard = transcriber.transcribe(spliced)

    chunks, warnings = _clear(heard["chunks"])
    if chunks and heard["language"] not in transcriber.settings.aligners:
        warnings.append(f"rough_times: transcriber.aligners has no model for `{heard['language']}`")
    words = (word for chunk in chunks for word in _words(chunk, places / FRAME_RATE, spans / FRAME_RATE))
    said = join_turns(map(Piece, words))
    end = len(samples) / RATE
    return [Utterance(text, "", u.start, min(u.end or 0, end)) for u in said if (text := spoken(u.text))], warnings


def _clear(chunks: list[Any]) -> tuple[list[Any], list[str]]:
    """Whisper writes fluent text for what it cannot make out. If that is most of a recording, the rest is suspect."""

    def is_clear(chunk: Any) -> bool:
        text, fit = chunk["text"].encode(), chunk["fit"]
        loops = len(text) > MAX_COMPRESSION * len(zlib.compress(text))
        return chunk["avg_logprob"] >= MIN_LOG_PROBABILITY and not loops and (fit is None or fit >= MIN_FIT)

    clear = list(filter(is_clear, chunks))
    if len(clear) == len(chunks):
        return chunks, []
    kept, total = (sum(chunk["end"] - chunk["start"] for chunk in some) for some in (clear, chunks))
    cause = f"unclear_speech: {total - kept:.0f} of {total:.0f} s could not be made out"
    return (clear, [f"{cause}, and are left out"]) if kept >= MOSTLY * total else ([], [f"{cause}, so none is used"])


def _words(chunk: Any, places: FloatArray, spans: FloatArray) -> Iterator[Utterance]:
    """At their times in the recording. A word that was not aligned is placed between those that were."""
    text = NOTE.sub(lambda note: " " * len(note[0]), chunk["text"])
    ends = (len(text) - len(text.lstrip()), chunk["start"]), (len(text), chunk["end"])
    characters, times = zip(*chunk["marks"] or ends, strict=True)
    middles = (places[:-1] + spans[:-1, 1] - spans[:-1, 0] + places[1:]) / 2  # of the gaps between spans
    for word in WORD.finditer(text):
        spliced = np.interp(word.span(), characters, times)
        span = np.searchsorted(middles, spliced.mean())
        start, end = np.clip(spliced - places[span] + spans[span, 0], *spans[span]).round(2).tolist()
        yield Utterance(word[0], "", start, end)
