"""The JSON of Whisper and WhisperX, and of `tenuto transcribe`."""

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.formats.turns import Piece, join_turns

MAX_OBJECTS = 200_000  # WhisperX writes two for each word


class Word(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    word: str = ""


class Segment(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False):
    text: str | None = None
    speaker: str | None = Field(None, validation_alias=AliasChoices("speaker", "speaker_id", "speaker_label"))
    start: float | None = None
    end: float | None = None
    words: list[Word] | None = None


class Transcript(BaseModel):
    segments: list[Segment] = Field(fail_fast=True)


class Said(BaseModel, coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid"):
    """With no other key, since other tools' `utterances` are timed in milliseconds."""

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


class OwnTranscript(BaseModel):
    utterances: list[Said] = Field(fail_fast=True)


def parse_whisper(text: str, name: str) -> list[Utterance]:
    """A segment's speaker is that of all its words: numerals have none of their own, and single words' are noisy."""
    if text.count("{") > MAX_OBJECTS:
        raise InputError(f"{name} is over the limit of {MAX_OBJECTS:,} segments and words")
    is_own = '"utterances"' in text and '"segments"' not in text
    try:
        if is_own:
            return _own(text, name)
        document = f'{{"segments": {text}}}' if text.lstrip().startswith("[") else text
        segments = Transcript.model_validate_json(document).segments
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, fault["loc"][is_own:])), fault["msg"])))
        raise InputError(f"{name} is not {'Tenuto' if is_own else 'Whisper'}'s JSON: {cause}") from None
    pieces = []
    for number, segment in enumerate(segments):
        if segment.text is None and segment.words is None:
            raise InputError(f"{name} is not Whisper's JSON: segments.{number} has no `text`")
        said = segment.text or " ".join(word.word for word in segment.words or ())
        pieces.append(Piece(Utterance(said, segment.speaker or "", segment.start, segment.end)))
    return join_turns(pieces)


def _own(text: str, name: str) -> list[Utterance]:
    """Its utterances are already whole, and are not joined."""
    found = TypeAdapter(list[OwnTranscript]).validate_json(text if text.lstrip().startswith("[") else f"[{text}]")
    if len(found) != 1:
        raise InputError(f"{name} holds several transcripts: write a file for each, with `transcribe --out DIR`")
    return [Utterance(each.text, each.speaker or "", each.start, each.end) for each in found[0].utterances]
