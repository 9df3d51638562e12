"""Speakers' names at the start of lines, told apart from speech that has a colon in it."""

import re
from collections import Counter
from collections.abc import Sequence

from tenuto_features.text.language import count_words

STAFF = re.compile(r"(interviewer|ellie|clinician|doctor|dr|nurse|therapist)(?![a-z])", re.IGNORECASE)
NAME = r"(?:>>|-)? ?\*{0,2}\[?(?P<name>[^\W_][^:\uff1a?!*\[\]\t]{0,59}?)\]?\*{0,2} ?"
COLON = re.compile(NAME + r"(?:\uff1a|:(?!//)(?:(?<!\d:)|(?!\d)))\*{0,2}\s*")  # not that of 10:30, or of a link
DASH = re.compile(NAME + r"(?:\t| [-\u2013\u2014] )\s*")
ASIDE = re.compile(r"\(.*\)|\b(?:van|von|de[rln]?|d[aiu]|l[ae]|bin|al|of|and|i[A-Z]\w+)\b")  # lower case, in a name
OPENERS = re.compile(
    r"(honestly|basically|anyway|actually|well|so|look|listen|like|first|second|third|ok|okay|yes|no|example|again)"
    r"|(i|he|she|they|we) .*|.*[说是]",
    re.IGNORECASE,
)
TITLE_LINES = 5

Line = tuple[str | None, str]  # a speaker, if the line names one, and the rest of it


def split_names(lines: Sequence[str], label: re.Pattern[str] = COLON) -> list[Line]:
    """The lines are judged together: a name recurs, or is written as one, and is in a file that names speakers."""
    matches = [label.match(line) for line in lines]
    names = [match["name"].strip() if match and not OPENERS.fullmatch(match["name"]) else None for match in matches]
    counts = Counter(name.casefold() for name in names if name)
    usual = counts.total() >= len(lines) / 2 or any(name.islower() for name in names[:1] if name)

    def is_speaker(name: str) -> bool:
        words = count_words(ASIDE.sub("", name))
        return is_capitalised(name) or words <= (4 if counts[name.casefold()] > 1 else 2 if usual else 0)

    names = [name if name and is_speaker(name) else None for name in names]
    found = [name.casefold() for name in names if name]
    recurs, early = len(set(found)) < len(found), len(found) > 1 and any(names[: TITLE_LINES + 1])
    if not (recurs or early or any(names[:1])):
        return [(None, line) for line in lines]
    return [
        (name, line[match.end() :]) if name and match else (None, line)
        for name, match, line in zip(names, matches, lines, strict=True)
    ]


def is_capitalised(name: str) -> bool:
    """As `Dr. A. Lee (she/her)` is, and `The thing is` is not."""
    plain = ASIDE.sub("", name)
    most = 5 if plain.lower() != plain else 2  # a script with no capitals gives less to go on
    return count_words(plain) <= most and not any(word[0].islower() for word in plain.split())
