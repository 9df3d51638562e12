"""Joining a turn that a captioning tool split into pieces."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from tenuto_core.interview import Utterance

MAX_PAUSE = 1.0  # seconds
MAX_SENTENCE = 30.0  # seconds; captions with no punctuation must not become one utterance
SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff01\uff1f]\W{0,3}$")


@dataclass(frozen=True)
class Piece:
    utterance: Utterance
    turn: Hashable = None  # where the file says which turn it is part of


def join_turns(pieces: Iterable[Piece]) -> list[Utterance]:
    """A speaker's pieces are one turn if the file says so, or if no one and no pause comes between them.

    With no speaker named, only the pieces of one sentence are joined.
    """
    turns: list[list[Utterance]] = []
    marked: dict[Hashable, list[Utterance]] = {}
    for piece in pieces:
        utterance, key = piece.utterance, (piece.turn, piece.utterance.speaker)
        if piece.turn is not None and key in marked:
            marked[key].append(utterance)
            continue
        if not turns or not _continues(turns[-1], utterance):
            turns.append([])
        turns[-1].append(utterance)
        marked[key] = turns[-1]
    return [replace(turn[0], text=" ".join(part.text for part in turn), end=turn[-1].end) for turn in turns]


def _continues(turn: list[Utterance], piece: Utterance) -> bool:
    first, last = turn[0], turn[-1]
    if piece.speaker != last.speaker or piece.start is None or first.start is None or last.end is None:
        return False
    if not (last.start or 0) <= piece.start <= last.end + MAX_PAUSE:
        return False
    return bool(piece.speaker) or (not SENTENCE_END.search(last.text) and last.end - first.start < MAX_SENTENCE)
