"""Speakers' names at the start of lines, told apart from speech that looks like one."""

import re
from collections import Counter
from collections.abc import Sequence

from tenuto_features.text.language import count_words

STAFF = re.compile(r"(interviewer|ellie|clinician|doctor|dr|nurse|therapist)(?![a-z])", re.IGNORECASE)
ROLE = re.compile(rf"(?:{STAFF.pattern}|participant|patient|speaker)[ _]?\w{{0,2}}", re.IGNORECASE)
NAME = r"(?:>>|-)? ?\*{0,2}\[?(?P<name>[^\W_](?:[^:\uff1a?!*\[\]\t]|\[[^\[\]]{1,30}\]){0,79}?)\]?\*{0,2} ?"
COLON = re.compile(NAME + r"(?:\uff1a|:(?!//)(?:(?<!\d:)|(?!\d)))\*{0,2}\s*")  # not that of 10:30, or of a link
DASH = re.compile(NAME + r"(?:\t| [-\u2013\u2014] )\s*")
ALONE = re.compile(NAME + r"(?<![.,])$")  # on a line of its own
RARER_LABELS = (  # speech is often like these, so they count only in a file that is full of them
    DASH,
    re.compile(r"\[(?P<name>[^\[\]]{1,80})\] +"),
    re.compile(r"(?P<name>[QAIPR])\. +"),
    ALONE,
)
ASIDE = re.compile(r"[(\[].*[)\]]|\|.*|\b(?:van|von|de[rln]?|d[aiu]|l[ae]|bin|al|of|and|i[A-Z]\w+)\b")
OPENERS = re.compile(
    r"(?i:honestly|basically|anyway|actually|well|so|look|listen|like|first|second|third|ok|okay|example|again"
    r"|yes|no|yeah|right|sure|mhm|um)|(?i:i|he|she|they|we) [a-z].*|.*[说是嗯]"
)
TITLE_LINES = 5

Line = tuple[str | None, str]  # a speaker, if the line names one, and the rest of it


def split_names(lines: Sequence[str]) -> list[Line]:
    """The lines are judged together: a name recurs, or is written as one, and is in a file that names speakers."""
    named = _by_colon(lines)
    if any(speaker for speaker, _ in named):
        return named
    for label in RARER_LABELS:
        names = [match["name"] if (match := label.match(line)) else None for line in lines]
        counts, on_every_line = Counter(names), all(names) and label is not ALONE
        names = [name if name and _is_sure(name, on_every_line or counts[name] > 1) else None for name in names]
        many = sum(map(bool, names)) >= max(2, len(lines) / 4) and any(names[: TITLE_LINES + 1])
        if many and len(set(names) - {None}) > 1:
            return _split(lines, names, label)
    return named


def is_capitalised(name: str) -> bool:
    """As `Dr. A. Lee (she/her)` is, and `The thing is` is not."""
    plain = ASIDE.sub("", name)
    most = 5 if plain.lower() != plain else 2  # a script with no capitals gives less to go on
    return count_words(plain) <= most and not any(word[0].islower() for word in plain.split())


def _by_colon(lines: Sequence[str]) -> list[Line]:
    names = [match["name"].strip() if (match := COLON.match(line)) else None for line in lines]
    counts = Counter(name.casefold() for name in names if name)
    casual = all(names) or any(name.islower() for name in names[:1] if name)

    def is_speaker(name: str) -> bool:
        count, words = counts[name.casefold()], count_words(ASIDE.sub("", name))
        if count >= max(2, len(lines) / 5) or ROLE.fullmatch(name):
            return True
        return not OPENERS.fullmatch(name) and (is_capitalised(name) or words <= (4 if count > 1 else 2 * casual))

    names = [name if name and is_speaker(name) else None for name in names]
    found = [name.casefold() for name in names if name]
    recurs, early = len(set(found)) < len(found), len(found) > 1 and any(names[: TITLE_LINES + 1])
    return _split(lines, names if recurs or early or any(names[:1]) else [None] * len(lines), COLON)


def _is_sure(name: str, recurs: bool) -> bool:
    if ROLE.fullmatch(name) or (len(name) == 1 and name.isupper()):
        return True
    return recurs and is_capitalised(name) and not OPENERS.fullmatch(name)


def _split(lines: Sequence[str], names: Sequence[str | None], label: re.Pattern[str]) -> list[Line]:
    return [(name, label.sub("", line, count=1) if name else line) for name, line in zip(names, lines, strict=True)]
