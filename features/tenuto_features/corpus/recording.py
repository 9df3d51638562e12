"""What the corpus readers give: recordings, their labels, and findings about them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from tenuto_core.interview import Interview
from tenuto_features.voice import Frames, summarise

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Recording:
    """An interview as it was given, with frames that are not yet aligned to its utterances."""

    interview: Interview
    frames: Frames | None = None

    def aligned(self) -> Interview:
        if self.frames is None:
            return self.interview
        return replace(self.interview, acoustics=summarise(self.frames, self.interview.turns))


@dataclass(frozen=True)
class Labels:
    """What is known about an interview, apart from what was said."""

    person: str
    split: str | None = None
    score: float | None = None
    label: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)

    def positive(self, cutoff: int) -> bool | None:
        """The score decides where there is one: binary labels in published corpora contradict it at times."""
        if self.score is not None:
            return self.score >= cutoff
        return None if self.label is None else bool(self.label)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Literal["error", "warning", "note"]
    ids: list[str]
    message: str


@dataclass(frozen=True)
class Reading:
    """How to read: who is who, and whether the voice, which is slow to read, is wanted."""

    participant: str | None = None
    interviewers: Collection[str] = ()
    voice: bool = True


@dataclass(frozen=True)
class Corpus:
    source: str  # its name in a workspace, unless the user gives another
    recordings: dict[str, Callable[[], Recording]]  # read one at a time, since frames are large
    labels: dict[str, Labels] = field(default_factory=dict)
    scale: str | None = None  # where the corpus has a known one
    findings: list[Finding] = field(default_factory=list)
