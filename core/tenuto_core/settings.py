"""`params.yaml`, typed. The defaults stand in that file alone."""

import difflib
import itertools
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tenuto_core.errors import TenutoError
from tenuto_core.scale import Scale

type Choices[T] = Annotated[list[T], Field(min_length=1), AfterValidator(lambda values: list(dict.fromkeys(values)))]
Language = Annotated[str, Field(pattern="^[a-z]{2,3}$")]
Folds = Annotated[int, Field(ge=3, le=10)]


FORMAT = 1  # of the workspace


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                [nearest] = difflib.get_close_matches(str(key), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key `{key}`; the nearest known one is `{nearest}`")
        return given


class Grid(Section):
    def points(self) -> list[dict[str, Any]]:
        """Every combination of the listed values."""
        choices = self.model_dump()
        return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


class EncoderSettings(Section):
    name: str
    revision: str
    pooling: Literal["mean", "cls"]
    languages: list[Language]


class TranscriberSettings(Section):
    model: Annotated[str, Field(min_length=1)]
    language: Language | None
    aligners: dict[Language, str]
    diarizer: str


class FeatureSettings(Section):
    ray_from: PositiveInt


class SeverityGrid(Grid):
    hidden: Choices[Annotated[int, Field(gt=0, multiple_of=4)]]  # split among four attention heads
    dropout: Choices[Annotated[float, Field(ge=0, lt=1)]]
    learning_rate: Choices[PositiveFloat]
    weight_decay: Choices[NonNegativeFloat]


class SeveritySettings(Section):
    sources: list[str]
    min_words: PositiveInt
    max_sd: PositiveFloat | None
    folds: Folds
    seeds: Choices[NonNegativeInt]
    epochs: PositiveInt
    patience: PositiveInt
    batch_size: PositiveInt
    grid: SeverityGrid


class RiskGrid(Grid):
    besides_entropy: Choices[Literal["none", "pooled", "recurrence"]]
    c: Choices[PositiveFloat]


class RiskSettings(Section):
    sources: list[str]
    min_utterances: Annotated[int, Field(ge=2)]
    min_confidence: Annotated[float, Field(gt=0.5, lt=1)] | None
    bins: Annotated[int, Field(ge=2, le=1000)]
    specificity: Annotated[float, Field(gt=0, lt=1)]
    folds: Folds
    seeds: Choices[NonNegativeInt]
    grid: RiskGrid


class Margins(Section):
    crps: NonNegativeFloat
    error: NonNegativeFloat
    coverage: NonNegativeFloat
    brier: NonNegativeFloat
    risk_error: NonNegativeFloat
    risk_calibration: NonNegativeFloat
    seconds: NonNegativeFloat
    unanswered: NonNegativeFloat


class GateSettings(Section):
    sources: list[str]
    min_people: Annotated[int, Field(ge=10)]
    min_subgroup: Annotated[int, Field(ge=10)]
    margins: Margins


class Replicas(Section):
    min: PositiveInt
    max: PositiveInt

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


class ReplicaSettings(Section):
    api: Replicas
    severity: Replicas
    risk: Replicas
    target_requests: PositiveFloat


class ServingSettings(Section):
    retain: StrictBool
    retain_days: PositiveFloat | None
    requests_per_second: PositiveFloat
    queue: PositiveInt
    timeout_seconds: PositiveFloat
    live_minutes: PositiveFloat
    max_live: PositiveInt
    replicas: ReplicaSettings


class MonitorSettings(Section):
    false_alarms: Annotated[float, Field(ge=1e-4, le=0.5)]
    interviews_a_year: Annotated[int, Field(ge=100, le=10**9)]
    min_answers: Annotated[int, Field(ge=10, le=200)]
    min_subgroup: Annotated[int, Field(ge=10)]


class ReviewSettings(Section):
    uncertain: Annotated[float, Field(ge=0, le=1)]
    sample: Annotated[float, Field(ge=0, le=1)]


def _cron(expression: object) -> object:
    """A sixth field would be read as seconds, and shift the meaning of the rest."""
    advice = 'give five fields in quotes, as in "0 2 * * 0"'
    if not isinstance(expression, str) or len(expression.split()) != 5:
        raise ValueError(advice)
    try:
        CronSim(expression, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()}: {advice}") from None
    return expression


class RetrainingSettings(Section):
    cron: Annotated[str, BeforeValidator(_cron)] | None
    on_alarm: StrictBool
    min_labels: Annotated[int, Field(ge=10, le=1000)]
    new_labels: PositiveInt | None
    recalibrate: StrictBool
    promote: StrictBool


class Settings(Section):
    format: Literal[1]
    name: Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")]
    scale: Annotated[Scale, PlainValidator(lambda text: Scale.parse(str(text)))]
    transcripts: Literal["original", "whisperx"]
    voice: Literal["original", "tenuto"]
    transcriber: TranscriberSettings
    encoder: EncoderSettings
    features: FeatureSettings
    severity: SeveritySettings
    risk: RiskSettings
    gate: GateSettings
    serving: ServingSettings
    monitor: MonitorSettings
    review: ReviewSettings
    retraining: RetrainingSettings


def refuse_newer(path: Path) -> None:
    """Before anything is touched. Other mistakes are told when the settings are needed."""
    with suppress(YAMLError, ValueError, TypeError, LookupError):
        if (found := YAML(typ="safe").load(path)["format"]) > FORMAT:
            raise TenutoError(f"{path.parent} has format {found}, from a newer Tenuto: upgrade")


def read_settings(path: Path) -> Settings:
    return checked(Settings, read_yaml(path.read_bytes(), path), path)


def read_yaml(content: bytes | str, origin: object) -> Any:
    try:
        return YAML(typ="safe").load(content)
    except (YAMLError, ValueError) as error:  # the second for a date that does not exist
        raise TenutoError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def checked[S: Section](kind: type[S], given: Any, origin: object) -> S:
    """These settings, typed, or an error that names their origin and the first key at fault."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "top level"
        raise TenutoError(f"{origin}: {where}: {first['msg'].removeprefix('Value error, ')}") from None
