"""Whose speech it is. Never a guess: scoring the interviewer's words would give a wrong answer about the patient."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import INTERVIEWER, PARTICIPANT, Utterance
from tenuto_features.formats.markup import spoken
from tenuto_features.formats.names import COLON, STAFF

STAFF_PREFIX = re.compile(STAFF.pattern + r"[\w .]{0,20}:\s", re.IGNORECASE)
SUFFIX = re.compile(r" ?[(\[,|].*")  # pronouns, a degree or an employer, after a display name
PATIENTS = (PARTICIPANT, "patient")
TYPO = 0.85  # the likeness of a mistyped role to the right one


def with_roles(
    utterances: Sequence[Utterance],
    participant: str | None = None,
    interviewers: Collection[str] = (),
    unfinished: bool = False,
) -> tuple[Utterance, ...]:
    """Replace speakers' names, blank where there is none, with roles.

    In an `unfinished` interview, a participant who is named may be yet to speak, and a lone speaker is
    more likely the interviewer.
    """
    _refuse_names_in_text([u.text for u in utterances if not u.speaker])
    people = identities(u.speaker for u in utterances)
    turns = Counter(people[u.speaker] for u in utterances)
    waiting = unfinished and participant and _yet_to_speak(participant, turns)
    chosen = None if waiting else _participant(people, turns, participant, interviewers)
    if unfinished and not (participant or interviewers) and chosen and chosen not in PATIENTS and len(turns) == 1:
        raise InputError(
            f"participant: {chosen[:40]!r} may be the interviewer: start again with `participant` or `interviewers`, "
            f"or call the speakers `{PARTICIPANT}` and `{INTERVIEWER}`"
        )
    others = [re.escape(name) for name in set(people.values()) if name != chosen and len(name) > 2]
    cuts_in = re.compile(rf"[.?!] (?:(?:{'|'.join([*others, INTERVIEWER])}) ?[:;]|{INTERVIEWER} -) ", re.IGNORECASE)
    for number, utterance in enumerate(utterances, 1):
        if people[utterance.speaker] == chosen and cuts_in.search(utterance.text):
            raise InputError(f"utterances: another speaker is named inside number {number}: give each turn a line")
    roles = {speaker: PARTICIPANT if name == chosen else INTERVIEWER for speaker, name in people.items()}
    return tuple(Utterance(u.text, roles[u.speaker], u.start, u.end) for u in utterances)


def identities(speakers: Iterable[str]) -> dict[str, str]:
    """Each speaker as written, to one name for all its spellings, such as `Participant (crying)` and `particpant`."""
    names = {speaker: _name(speaker) for speaker in dict.fromkeys(speakers)}
    known = set(names.values())
    roles = known & {PARTICIPANT, INTERVIEWER}
    for speaker, name in names.items():
        if (bare := _name(spoken(speaker))) and bare in known:
            name = bare
        names[speaker] = next(iter(get_close_matches(name, roles, 1, TYPO)), name) if name.isalpha() else name
    return names


def _participant(
    people: Mapping[str, str], turns: Counter[str], named: str | None, interviewers: Collection[str]
) -> str | None:
    if turns.keys() == {""} and (named or interviewers):
        raise InputError("participant: a speaker was named, but no utterance has a `speaker`")
    if turns.keys() <= {""}:
        return ""
    written = {name: speaker for speaker, name in people.items()}
    everyone = listed((repr(written[name][:40]) if name else "(blank)" for name in turns), most=12)
    if named:
        if (found := _find(named, turns)) not in turns:
            raise InputError(f"participant: {named[:40]!r} does not speak; the speakers are {everyone}")
        return found
    candidates = turns.keys() - {INTERVIEWER, *(_find(name, turns) for name in interviewers)}
    if 1 < len(candidates) < len(turns):  # an interviewer is known, so a stray unnamed cue leaves no doubt
        candidates.discard("")
    rivals = [name for name in candidates if name and not STAFF.match(name) and turns[name] > 1]
    in_heading = turns[PARTICIPANT] == 1 and rivals and len(turns) > 2  # as in "Participant: Sam", above the turns
    if PARTICIPANT in candidates and not in_heading:
        return PARTICIPANT
    if len(candidates) < 2 and all(map(STAFF.match, candidates)):
        return None
    if len(candidates) > 1 or candidates == {""}:
        raise InputError(f"participant: say which speaker is the participant, of {everyone}")
    return next(iter(candidates), None)


def _yet_to_speak(participant: str, speakers: Collection[str]) -> bool:
    """Once two others have spoken who are not both staff, a mistyped name is likelier."""
    others_only = not {"", _find(participant, speakers)}.intersection(speakers)
    return others_only and (len(speakers) == 1 or all(map(STAFF.match, speakers)))


def _find(given: str, speakers: Collection[str]) -> str:
    """A name may be given without its suffix, or with the spaces that Zoom drops, if only one speaker has it."""
    name = _name(given)
    longer = [speaker for speaker in speakers if name == SUFFIX.sub("", speaker) or name.replace(" ", "") == speaker]
    return longer[0] if name not in speakers and len(longer) == 1 else name


def _refuse_names_in_text(unnamed: Sequence[str]) -> None:
    labels = [match["name"] for match in map(COLON.match, unnamed) if match]
    alternating = len(labels) > len(unnamed) / 2 and 1 < len(set(labels)) < len(labels)
    if alternating or {"Q", "A"} <= set(labels) or any(map(STAFF_PREFIX.match, unnamed)):
        raise InputError("utterances: speakers are named inside the text: give each one's name as its `speaker`")


def _name(speaker: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", speaker).casefold().split()).rstrip(".:")
