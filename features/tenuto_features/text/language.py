"""How much was said, and in which language."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

UNSPACED = "\u0e00-\u0e7f\u1000-\u109f\u3040-\u30ff\u3400-\u9fff"  # Thai, Burmese, kana and Han
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
WORD = re.compile(rf"[^\W_{UNSPACED}][^\s,.;:!?{UNSPACED}]*")
TOKEN = re.compile(rf"[^\W_{UNSPACED}]+|[{UNSPACED}]")
# Informal speech in a language is often taken for a close relative that is written the same way.
RELATIVES = {"pcm": "en", "wuu": "zh", "yue": "zh", "no": "nb", "nn": "nb"}
SAMPLE_CHARACTERS = 20_000
# A few words can look like many languages, so another must be this many times as likely as any that is covered.
CLEARLY = 5
CLEARLY_IN_PART = 50
FOREIGN_SHARE = 0.2  # of the text's bytes
COMMON_SHARE = 0.1  # of a corpus's interviews


def count_words(text: str) -> float:
    """Words, at two characters a word in scripts that put no spaces between them."""
    return len(WORD.findall(text)) + len(UNSPACED_CHARACTER.findall(text)) / 2


def tokens(text: str) -> list[str]:
    """Words in lower case, or characters in scripts that put no spaces between words."""
    return TOKEN.findall(text.casefold())


def common_languages(interviews: Sequence[Sequence[str]]) -> list[str]:
    """What an encoder is taken to cover, where nobody has said."""
    counts = Counter(language_of(" ".join(texts)) for texts in interviews)
    return sorted(language for language, count in counts.items() if count >= COMMON_SHARE * len(interviews))


def language_of(text: str) -> str:
    """The ISO 639 code of the language that most of the text is in."""
    code = str(_identifier().classify(text[:SAMPLE_CHARACTERS])[0])
    return RELATIVES.get(code, code)


def uncovered_language(
    texts: Sequence[str], covered: Collection[str], found: dict[str, str] | None = None
) -> str | None:
    """A language outside `covered` that the whole interview is in, or that a good share of it is.

    `found` keeps each text's likeliest language, for the next call about the same interview.
    """
    known, found = {RELATIVES.get(code, code) for code in covered}, {} if found is None else found
    size = doubtful = sum(len(text.encode()) for text in texts)
    for text in sorted(texts, key=len, reverse=True):  # the longest soonest show that too little can be foreign
        found[text] = found.get(text) or language_of(text)
        doubtful -= len(text.encode()) * (found[text] in known)
        if doubtful <= FOREIGN_SHARE * size:
            return None
    if language := _clearly_foreign(" ".join(texts), known):
        return language
    sizes = Counter[str]()
    for text in texts:
        if found[text] not in known and (language := _clearly_foreign(text, known, CLEARLY_IN_PART)):
            sizes[language] += len(text.encode())
    return sizes.most_common(1)[0][0] if sizes.total() > FOREIGN_SHARE * size else None


def _clearly_foreign(text: str, known: Collection[str], odds: float = CLEARLY) -> str | None:
    if (language := language_of(text)) in known:
        return None
    ranked = _identifier().rank(text[:SAMPLE_CHARACTERS])
    likeliest_known = max((share for code, share in ranked if RELATIVES.get(code, code) in known), default=0)
    return language if ranked[0][1] > odds * likeliest_known else None


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
