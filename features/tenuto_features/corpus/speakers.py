"""Whose speech it is."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import INTERVIEWER, PARTICIPANT, Utterance
from tenuto_features.formats.names import STAFF

STAFF_PREFIX = re.compile(STAFF.pattern + r"[\w .]{0,20}:\s", re.IGNORECASE)


def with_roles(
    utterances: Sequence[Utterance], participant: str | None = None, interviewers: Collection[str] = ()
) -> tuple[Utterance, ...]:
    """Replace speakers' names, blank where there is none, with roles."""
    if any(not u.speaker and STAFF_PREFIX.match(u.text) for u in utterances):
        raise InputError("utterances: speakers are named inside the text: give each one's name as its `speaker`")
    speakers = dict.fromkeys(utterance.speaker for utterance in utterances)
    chosen = _participant({_name(speaker): speaker for speaker in speakers}, participant, interviewers)
    roles = {speaker: PARTICIPANT if _name(speaker) == chosen else INTERVIEWER for speaker in speakers}
    return tuple(Utterance(u.text, roles[u.speaker], u.start, u.end) for u in utterances)


def _participant(speakers: dict[str, str], named: str | None, interviewers: Collection[str]) -> str | None:
    """Never a guess: scoring the interviewer's words would give a wrong answer about the patient."""
    if speakers.keys() == {""} and (named or interviewers):
        raise InputError("participant: a speaker was named, but no utterance has a `speaker`")
    if speakers.keys() <= {""}:
        return ""
    everyone = listed((repr(written[:40]) if written else "(blank)" for written in speakers.values()), most=12)
    if named:
        if _name(named) not in speakers:
            raise InputError(f"participant: {named[:40]!r} does not speak; the speakers are {everyone}")
        return _name(named)
    candidates = speakers.keys() - {INTERVIEWER, *map(_name, interviewers)}
    if 1 < len(candidates) < len(speakers):  # an interviewer is known, so a stray unnamed cue leaves no doubt
        candidates.discard("")
    if PARTICIPANT in candidates:
        return PARTICIPANT
    if len(candidates) < 2 and all(map(STAFF.match, candidates)):
        return None
    if len(candidates) > 1 or candidates == {""}:
        raise InputError(f"participant: say which speaker is the participant, of {everyone}")
    return next(iter(candidates), None)


def _name(speaker: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", speaker).casefold().split()).rstrip(".:")
