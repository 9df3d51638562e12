"""Request bodies, and the interviews that they describe."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from tenuto_core.errors import InputError
from tenuto_core.interview import MAX_CHANNELS, MAX_CHARACTERS, MAX_UTTERANCES, Acoustics, Interview, Utterance
from tenuto_core.ledger.labels import Label
from tenuto_core.ledger.live import Said
from tenuto_core.ledger.traffic import Context
from tenuto_features.corpus.reading import Channel, Reading
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.formats.transcripts import cleaned


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("may not hold the character NUL")
    return text


def _moment(given: datetime) -> datetime:
    given = given if given.tzinfo else given.replace(tzinfo=UTC)
    if given.year < 1980:  # a number like 20261231 would be read as seconds from 1970
        raise ValueError("is before 1980: give an ISO 8601 date, like 2026-12-31")
    if given > datetime.now(UTC) + timedelta(days=1):  # a local time with no zone may be that far ahead
        raise ValueError("is in the future")
    return given


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_storable)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e100, le=1e100)]
Score = Annotated[int, BeforeValidator(_no_boolean)]
Moment = Annotated[datetime, AfterValidator(_moment)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class UtteranceBody(Body):
    text: Annotated[str, Field(strict=True, max_length=MAX_CHARACTERS)]
    speaker: Annotated[str, Field(max_length=200)] | None = None
    start: Number | None = None
    end: Number | None = None


Utterances = Annotated[list[UtteranceBody], Field(max_length=MAX_UTTERANCES, fail_fast=True)]


class AcousticsBody(Body):
    channels: Annotated[list[Name], Field(min_length=1, max_length=MAX_CHANNELS)]
    rows: Annotated[
        list[Annotated[list[Number | None], Field(max_length=MAX_CHANNELS, fail_fast=True)]],
        Field(max_length=MAX_UTTERANCES, fail_fast=True),
    ]
    extractor: Name | None = None

    def measures(self) -> Acoustics:
        for number, row in enumerate(self.rows):
            if len(row) != len(self.channels):
                raise InputError(f"acoustics.rows.{number}: {len(row)} values for {len(self.channels)} channels")
        values = np.array(self.rows, float).reshape(-1, len(self.channels))
        return Acoustics(tuple(self.channels), values, self.extractor)


class InterviewBody(Body):
    person: Name | None = None
    participant: Name | None = None
    interviewers: Annotated[list[Name], Field(max_length=50)] = []
    interviewed_at: Moment | None = None
    attributes: Annotated[dict[Name, Annotated[str, Field(max_length=200)] | StrictBool], Field(max_length=50)] = {}
    monitored: StrictBool = True
    trajectory: StrictBool = False
    retain: StrictBool | None = None  # by default, as the workspace says

    def context(self) -> Context:
        at = self.interviewed_at.timestamp() if self.interviewed_at else time.time()
        return Context(self.person, at, self.attributes, self.monitored)


class RecordingBody(InterviewBody):
    channel: Annotated[Channel, BeforeValidator(lambda side: str(side).strip().lower())] | None = None
    single_speaker: StrictBool = False
    diarize: StrictBool = False

    def reading(self) -> Reading:
        return Reading(self.participant, self.interviewers, self.channel, self.single_speaker, diarize=self.diarize)


class SeverityBody(InterviewBody):
    utterances: Utterances

    def interview(self) -> Interview:
        said = with_roles(_said(self.utterances), self.participant, self.interviewers)
        return Interview(utterances=tuple(utterance for utterance in said if utterance.text))


class RiskBody(InterviewBody):
    acoustics: AcousticsBody

    def interview(self) -> Interview:
        return Interview(acoustics=self.acoustics.measures())


class UpdateBody(Body):
    """What is new in a live interview."""

    utterances: Utterances = []
    acoustics: AcousticsBody | None = None

    def said(self) -> Said:
        if not (self.utterances or (self.acoustics and self.acoustics.rows)):
            raise InputError("body: give `utterances`, `acoustics` or both")
        return Said(_said(self.utterances), self.acoustics.measures() if self.acoustics else None)


class LabelBody(Body):
    score: Score | None = None
    label: Annotated[int, Field(ge=0, le=1)] | None = None
    prediction_id: Name | None = None
    person: Name | None = None
    measured_at: Moment | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.score is None and self.label is None:
            raise ValueError("give `score` or `label`")
        if self.prediction_id is None and (self.person is None or self.measured_at is None):
            raise ValueError("give `prediction_id`, or `person` and `measured_at`")
        return self

    def outcome(self) -> Label:
        at = self.measured_at.timestamp() if self.measured_at else None
        return Label(self.score, self.label, self.prediction_id, self.person, at)


def _said(utterances: list[UtteranceBody]) -> list[Utterance]:
    return cleaned(Utterance(u.text, u.speaker or "", u.start, u.end) for u in utterances)
