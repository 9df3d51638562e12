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


class OwnTranscript(BaseModel):
    utterances: list[Segment] = Field(fail_fast=True)


def parse_whisper(text: str, name: str) -> list[Utterance]:
    """A segment's speaker is that of all its words: numerals have none of their own, and single words' are noisy."""
    if text.count("{") > MAX_OBJECTS:
        raise InputError(f"{name} is over the limit of {MAX_OBJECTS:,} segments and words")
    if own := _own(text, name):
        return [Utterance(each.text or "", each.speaker or "", each.start, each.end) for each in own.utterances]
    try:
        document = f'{{"segments": {text}}}' if text.lstrip().startswith("[") else text
        segments = Transcript.model_validate_json(document).segments
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"])))
        raise InputError(f"{name} is not Whisper's JSON: {cause}") from None
    pieces = []
    for number, segment in enumerate(segments):
        if segment.text is None and segment.words is None:
            raise InputError(f"{name} is not Whisper's JSON: segments.{number} has no `text`")
        said = segment.text or " ".join(word.word for word in segment.words or ())
        pieces.append(Piece(Utterance(said, segment.speaker or "", segment.start, segment.end)))
    return join_turns(pieces)


def _own(text: str, name: str) -> OwnTranscript | None:
    """Its utterances are already whole, and are not joined."""
    try:
        found = TypeAdapter(list[OwnTranscript]).validate_json(text if text.lstrip().startswith("[") else f"[{text}]")
    except ValidationError:
        return None
    if len(found) > 1:
        raise InputError(f"{name} holds several transcripts: write a file for each, with `transcribe --out DIR`")
    return next(iter(found), None)
