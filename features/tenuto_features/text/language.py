"""How much was said, and in which language."""

import re
from collections.abc import Collection
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

UNSPACED = "\u0e00-\u0e7f\u1000-\u109f\u3040-\u30ff\u3400-\u9fff"  # Thai, Burmese, kana and Han
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
WORD = re.compile(rf"[^\W_{UNSPACED}][^\s,.;:!?{UNSPACED}]*")
# Informal speech in a language is often taken for a close relative that is written the same way.
RELATIVES = {"pcm": "en", "wuu": "zh", "yue": "zh", "no": "nb", "nn": "nb"}
SAMPLE_CHARACTERS = 20_000


def count_words(text: str) -> float:
    """Words, at two characters a word in scripts that put no spaces between them."""
    return len(WORD.findall(text)) + len(UNSPACED_CHARACTER.findall(text)) / 2


def language_of(text: str) -> str:
    """The ISO 639 code of the language that most of the text is in."""
    code = str(_identifier().classify(text[:SAMPLE_CHARACTERS])[0])
    return RELATIVES.get(code, code)


def uncovered_language(text: str, covered: Collection[str]) -> str | None:
    language = language_of(text)
    return None if language in {RELATIVES.get(code, code) for code in covered} else language


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE)
