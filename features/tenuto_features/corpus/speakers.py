"""Whose speech it is, and what of a transcript is speech."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import INTERVIEWER, PARTICIPANT, Utterance

STAFF = re.compile(r"(interviewer|ellie|clinician|doctor|dr|nurse|therapist)(?![a-z])", re.IGNORECASE)
STAFF_PREFIX = re.compile(STAFF.pattern + r"[\w .]{0,20}:\s", re.IGNORECASE)
MARKUP = re.compile(r"</?[A-Za-z][^<>]{0,60}>|\[[A-Za-z][\w ]{0,30}\]|\b(?:xxx+|scrubbed_entry)\b")
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
SPELLED = re.compile(r"\b[a-z](?:_[a-z])+\b")


def spoken(text: str) -> str:
    """Text without transcribers' markup, such as `<laughter>`, and with `p_t_s_d` as `ptsd`."""
    text = MARKUP.sub(" ", unicodedata.normalize("NFC", text).translate(STRAIGHT_QUOTES))
    return " ".join(SPELLED.sub(lambda letters: letters[0].replace("_", ""), text).split())


def with_roles(
    utterances: Sequence[Utterance], participant: str | None = None, interviewers: Collection[str] = ()
) -> tuple[Utterance, ...]:
    """Replace speakers' names, blank where there is none, with roles, and clean the text."""
    if any(not u.speaker and STAFF_PREFIX.match(u.text) for u in utterances):
        raise InputError("utterances: speakers are named inside the text: give each one's name as its `speaker`")
    chosen = _participant({_name(u.speaker) for u in utterances}, participant, interviewers)
    return tuple(
        replace(u, text=spoken(u.text), speaker=PARTICIPANT if _name(u.speaker) == chosen else INTERVIEWER)
        for u in utterances
    )


def _participant(speakers: set[str], named: str | None, interviewers: Collection[str]) -> str | None:
    """Never a guess: scoring the interviewer's words would give a wrong answer about the patient."""
    if speakers == {""} and (named or interviewers):
        raise InputError("participant: a speaker was named, but no utterance has a `speaker`")
    if speakers <= {""}:
        return ""
    everyone = listed(repr(speaker[:40]) if speaker else "(blank)" for speaker in sorted(speakers))
    if named:
        if _name(named) not in speakers:
            raise InputError(f"participant: {named[:40]!r} does not speak; the speakers are {everyone}")
        return _name(named)
    candidates = speakers - {INTERVIEWER, *map(_name, interviewers)}
    if PARTICIPANT in candidates:
        return PARTICIPANT
    if len(candidates) < 2 and all(map(STAFF.match, candidates)):
        return None
    if len(candidates) > 1 or candidates == {""}:
        raise InputError(f"participant: say which speaker is the participant, of {everyone}")
    return next(iter(candidates), None)


def _name(speaker: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", speaker).casefold().split()).rstrip(".:")
