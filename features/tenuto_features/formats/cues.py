"""WebVTT and SRT, as Zoom, Teams, Whisper and subtitle editors write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.formats.markup import unescaped
from tenuto_features.formats.names import Line, split_names
from tenuto_features.formats.numbers import CLOCK, seconds
from tenuto_features.formats.turns import Piece, join_turns

TIMING = re.compile(rf"^[ \t]*({CLOCK})[ \t]*-->[ \t]*({CLOCK})(?:[ \t]+\w+:\S+)*[ \t]*$", re.MULTILINE)
BROKEN_TIMING = re.compile(rf"{CLOCK} ?-+>|--> ?{CLOCK}|^\d\d:\d\d(:\d\d)?[.,]\d\d\d")
COMMENT = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]{1,200})>")
STYLING = re.compile(r"</?(?:[vcibu]|lang|ruby|rt|font)(?:[.\s][^<>]{0,200})?>|<[\d:.]{5,15}>|\{\\[^{}]{0,200}\}")
SPEAKER_CHANGE = re.compile(r"^(?:>>|- )\s*")
TEAMS_PIECE = re.compile(r"(.+/\d+)-\d+")  # a cue's id: the turn, then its place in the turn


@dataclass(frozen=True)
class Cue:
    id: str
    start: float
    end: float
    lines: list[str]


def parse_cues(text: str, name: str) -> list[Utterance]:
    cues = list(_cues(text, name))
    if any(VOICE.search(line) for cue in cues for line in cue.lines):
        return join_turns(piece for cue in cues for piece in _pieces(cue, _voices(cue), None))

    lines = iter(split_names([_plain(line) for cue in cues for line in cue.lines]))
    named = [[next(lines) for _ in cue.lines] for cue in cues]
    every_cue = _names_every_cue(text, [its_lines[0][0] if its_lines else None for its_lines in named])
    pieces: list[Piece] = []
    for cue, its_lines in zip(cues, named, strict=True):
        pieces += _pieces(cue, its_lines, pieces[-1] if pieces and not every_cue else None)
    return join_turns(pieces)


def _names_every_cue(text: str, speakers: list[str | None]) -> bool:
    """Zoom and WhisperX name the speaker of each cue, if they know. Subtitles name only the start of a turn."""
    like_zoom = "WEBVTT" in text[:200] and sum(map(bool, speakers)) >= len(speakers) / 2
    return like_zoom or "]:" in text or any(first and first == second for first, second in pairwise(speakers))


def _cues(text: str, name: str) -> Iterator[Cue]:
    lines = [line.strip() for line in text.split("\n")]
    step = 1 if any(all(pair) for pair in pairwise(lines)) else 2  # a second conversion of line ends doubles them
    timings = {i: match for i, line in enumerate(lines) if (match := TIMING.match(line))}
    for i, line in enumerate(lines):
        if i not in timings and BROKEN_TIMING.search(line):
            raise InputError(f"{name}, line {i + 1}: a cue's times must be like `00:01:02.500 --> 00:01:04.000`")
    if not timings and not text.lstrip().startswith("WEBVTT"):
        raise InputError(f"{name} has no cues: found no line like `00:01:02.500 --> 00:01:04.000`")

    def id_line(timing: int) -> int:
        """The line of a cue's id, or of its times if it has none."""
        above = timing - step
        if above < 0 or not lines[above] or lines[above].startswith("WEBVTT"):
            return timing
        return above if above < step or not lines[above - step] or (numbered and lines[above].isdigit()) else timing

    numbered = any(line.isdigit() for line in lines[: min(timings, default=0)])
    for timing, following in zip_longest(timings, list(timings)[1:]):
        body, comment = [], False
        for i in range(timing + step, len(lines) if following is None else id_line(following)):
            if lines[i] and not lines[i - step]:  # a block with no times of its own
                comment = bool(COMMENT.match(lines[i])) or (numbered and lines[i].isdigit())
                if lines[i].isdigit() and comment and i + step < len(lines) and lines[i + step]:
                    raise InputError(f"{name}, line {i + 1}: cue {lines[i][:20]} has no times")
            if lines[i] and not comment:
                body.append(lines[i])
        start, end = map(seconds, timings[timing].groups())
        yield Cue(lines[id_line(timing)], start, end, body)


def _voices(cue: Cue) -> list[Line]:
    before, *voiced = VOICE.split(" ".join(cue.lines))
    speeches = [(None, before), *zip(map(_plain, voiced[::2]), voiced[1::2], strict=True)]
    return [(speaker, plain) for speaker, text in speeches if (plain := _plain(text))]


def _pieces(cue: Cue, lines: list[Line], before: Piece | None) -> list[Piece]:
    """A line with no name continues the one above it, or else the piece `before`."""
    teams, pieces = TEAMS_PIECE.fullmatch(cue.id), list[Piece]()
    for speaker, text in lines:
        text, changes = SPEAKER_CHANGE.subn("", text)
        if speaker is None and not changes and before and (before.utterance.speaker or pieces):
            speaker, turn = before.utterance.speaker, before.turn
        else:
            turn = teams[1] if teams else object()
        pieces.append(before := Piece(Utterance(text, speaker or "", cue.start, cue.end), turn))
    return pieces


def _plain(text: str) -> str:
    return unescaped(STYLING.sub("", text)).strip()
