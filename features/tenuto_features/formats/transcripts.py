"""One reader for every kind of transcript."""

import re
from collections.abc import Iterable
from contextlib import suppress

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import MAX_UTTERANCES, Utterance, check_length
from tenuto_features.formats import tables
from tenuto_features.formats.columns import END, SPEAKER, START, utterances_of
from tenuto_features.formats.cues import TIMING, parse_cues
from tenuto_features.formats.dialogue import parse_dialogue
from tenuto_features.formats.files import MAX_TRANSCRIPT_BYTES, File
from tenuto_features.formats.markup import spoken
from tenuto_features.formats.tables import TEXT, NoHeaderError, Table, parse_table
from tenuto_features.formats.whisper import parse_whisper

SUFFIXES = (*tables.SUFFIXES, ".vtt", ".srt", ".json", ".txt")
MAX_LINES = 20 * MAX_UTTERANCES
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_transcript(given: File | Table) -> list[Utterance]:
    """With speakers as the file names them, blank where it does not. An utterance of markup alone has no text."""
    try:
        return cleaned(utterances_of(given) if isinstance(given, Table) else _parse(given))
    except InputError as error:
        raise error if str(error).startswith(given.name) else InputError(f"{given.name}: {error}") from None


def cleaned(utterances: Iterable[Utterance]) -> list[Utterance]:
    check_length(given := list(utterances))
    return [Utterance(spoken(u.text), " ".join(u.speaker.split()), u.start, u.end) for u in given]


def _parse(file: File) -> list[Utterance]:
    """The content decides before the name does, since any of these may be saved as `.txt` or sent with no name."""
    suffix = file.path.suffix
    if suffix and suffix not in SUFFIXES:
        raise InputError(f"a transcript is one of {listed(SUFFIXES)}: export it as one of those")
    text = file.text(MAX_TRANSCRIPT_BYTES)
    if suffix == ".json" or JSON_START.match(text):
        return parse_whisper(text, file.name)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"the limit is {MAX_LINES:,} lines")
    if suffix in tables.SUFFIXES:
        return _of_one_interview(parse_table(text, file.name, TEXT))
    if suffix in (".vtt", ".srt") or text.startswith("WEBVTT") or TIMING.search(text):
        return parse_cues(text, file.name)
    with suppress(NoHeaderError):
        return _of_one_interview(parse_table(text, file.name, TEXT, (*SPEAKER, *START, *END, "id", "name")))
    return parse_dialogue(text)


def _of_one_interview(table: Table) -> list[Utterance]:
    """Its `id`, if it has one, may be that interview's or number the rows."""
    if 1 < len(set(table.texts("id"))) < len(table.rows):
        raise InputError("it has the rows of several ids: give each interview its own file")
    return utterances_of(table)
