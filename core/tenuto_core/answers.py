"""What the API answers, as types. The client and the OpenAPI document share them."""

from typing import Literal, NotRequired, TypedDict


class ModelVersion(TypedDict):
    name: str
    version: int


class Recorded(TypedDict):
    prediction_id: str
    model: ModelVersion


class Abstained(Recorded):
    status: Literal["abstained"]
    reasons: list[str]


class Refused(TypedDict):
    """In place of one of two answers: that model is not being served, or cannot take the input."""

    status: Literal["refused"]
    reasons: list[str]


class Summary(TypedDict):
    score: int
    mean: float
    sd: float
    intervals: dict[str, list[int]]


class Step(Summary):
    attention: float


class KeyUtterance(TypedDict):
    index: int
    shift: float


class Severity(Recorded, Summary):
    status: Literal["scored"]
    bands: dict[str, float]
    p_at_cutoff: float
    probabilities: list[float]
    trajectory: NotRequired[list[Step]]
    key_utterances: NotRequired[list[KeyUtterance]]
    attention: NotRequired[list[float]]
    settled_at: NotRequired[int]


class Biomarker(TypedDict):
    name: str
    value: float
    contribution: float


class Risk(Recorded):
    status: Literal["scored"]
    probability: float
    flag: bool
    biomarkers: list[Biomarker]


class Both(TypedDict):
    severity: Severity | Abstained | Refused
    risk: Risk | Abstained | Refused


class LiveStarted(TypedDict):
    id: str
    models: dict[str, int | None]
    expires_at: str


class LiveAnswers(Both):
    id: str
    expires_at: str


class RecordingJob(TypedDict):
    id: str
    state: Literal["queued", "transcribing", "scoring", "done", "failed"]
    severity: NotRequired[Severity | Abstained | Refused]
    risk: NotRequired[Risk | Abstained | Refused]
    warnings: NotRequired[list[str]]
    utterances: NotRequired[list[dict[str, float | None]]]
    waiting: NotRequired[str]
    error: NotRequired[str]


class Readiness(TypedDict):
    status: Literal["ready"]
    models: dict[str, int | None]


class Problem(TypedDict):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
