"""Typed transcripts: `Speaker: text`, with or without times, or else an utterance a line."""

import re
from collections import Counter
from dataclasses import replace

from tenuto_core.errors import InputError
from tenuto_core.interview import MAX_CHARACTERS, Utterance
from tenuto_features.formats.names import COLON, DASH, NAME, TITLE_LINES, is_capitalised, split_names
from tenuto_features.formats.numbers import CLOCK, seconds

SPAN = rf"(?P<start>{CLOCK})(?: ?(?:-+>?|\u2013) ?(?P<end>{CLOCK}))?"
TIME_FIRST = re.compile(rf"(?P<bracket>[\[(])?{SPAN}[\])]?(?:\s+-)?\s*")  # [00:01:02] Name: text
TIME_AFTER = re.compile(rf"{NAME}\s*(?:[\[(]|(?<=\s)){SPAN}[\])]?\s*(?::\s+|:?$)")  # Name (01:02): text, or a heading
PADDING = re.compile(r"[^\S\n]{9,}")  # the patterns above would try each of its lengths
LIKE_SPEECH = re.compile(rf".*\w {CLOCK}")  # Around 4:30
MEETING_NOTICE = re.compile(r".{1,100} (started|stopped) transcription|Meeting ended after .*")
WHISPERX = re.compile(r"^\[SPEAKER_\d+\]:", re.MULTILINE)  # it names the speaker of each line, if it knows

Times = tuple[float | None, float | None]


def parse_dialogue(text: str) -> list[Utterance]:
    """Where speakers are named, a line with no name continues the one above, and a title above them all is dropped."""
    if len(text := PADDING.sub("  ", text)) > 2 * MAX_CHARACTERS:  # half of it may be names and times
        raise InputError(f"the limit is {MAX_CHARACTERS:,} characters of speech")
    lines = [line for line in map(str.strip, text.split("\n")) if line and not MEETING_NOTICE.fullmatch(line)]
    headings = Counter(match["name"] for match in map(TIME_AFTER.match, lines) if match)
    timed = [_without_time(line, headings) for line in lines]
    named, each_line = split_names([line for line, _ in timed]), bool(WHISPERX.search(text))
    first = next((i for i, (speaker, _) in enumerate(named) if speaker), 0)

    turns: list[tuple[Utterance, list[str]]] = []
    waiting: Times | None = None  # from a line that has times alone
    for (speaker, said), (_, times) in list(zip(named, timed, strict=True))[first if first <= TITLE_LINES else 0 :]:
        if speaker is None and not said:
            waiting = times
            continue
        if speaker or each_line or not turns or not turns[-1][0].speaker:
            turns.append((Utterance("", speaker or "", *(times or waiting or (None, None))), []))
        turns[-1][1].append(said)
        waiting = None
    return [replace(utterance, text=" ".join(parts)) for utterance, parts in turns]


def _without_time(line: str, headings: Counter[str]) -> tuple[str, Times | None]:
    if match := TIME_FIRST.match(line):
        rest = line[match.end() :]
        if match["bracket"] or match["end"] or COLON.match(rest) or DASH.match(rest) or is_capitalised(rest):
            return rest, _times(match)
    elif (match := TIME_AFTER.match(line)) and (is_capitalised(match["name"]) or " " not in match["name"]):
        alike = headings[match["name"]] > 1 or not LIKE_SPEECH.fullmatch(line)
        return (f"{match['name']}: {line[match.end() :]}", _times(match)) if alike else (line, None)
    return line, None


def _times(match: re.Match[str]) -> Times:
    return seconds(match["start"]), seconds(match["end"]) if match["end"] else None
