"""What the corpus readers give: recordings, their labels, and findings about them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from tenuto_core.errors import InputError
from tenuto_core.interview import PARTICIPANT, Acoustics, Interview, Utterance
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

    def over(self, stored: "Recording") -> "Recording":
        """With the words or the voice of the stored version, where this one brings none."""
        voice = self if self.frames or self.interview.acoustics else stored
        utterances, acoustics = self.interview.utterances or stored.interview.utterances, voice.interview.acoustics
        if acoustics and (voice is self) != bool(self.interview.utterances):  # these two have not met before
            acoustics = participant_rows(acoustics, utterances)
        return Recording(Interview(self.interview.id, utterances, acoustics), voice.frames)


def participant_rows(acoustics: Acoustics, utterances: tuple[Utterance, ...]) -> Acoustics:
    """The rows may cover every utterance, or the participant's alone."""
    theirs = [utterance.speaker == PARTICIPANT for utterance in utterances]
    if len(acoustics.rows) == len(theirs):
        return replace(acoustics, rows=acoustics.rows[theirs])
    if all(theirs) or len(acoustics.rows) == sum(theirs):
        return acoustics
    raise InputError(
        f"acoustics: {len(acoustics.rows)} rows match neither the {len(theirs)} utterances "
        f"nor the participant's {sum(theirs)}: add a `speaker` column"
    )


@dataclass(frozen=True)
class Labels:
    """What is known about an interview, apart from what was said."""

    person: str | None = None
    split: str | None = None
    score: float | None = None
    label: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)

    def over(self, stored: "Labels") -> "Labels":
        """With what is stored, where these say nothing."""
        outcome = stored if self.score is None and self.label is None else self
        attributes = stored.attributes | self.attributes
        return Labels(
            self.person or stored.person, self.split or stored.split, outcome.score, outcome.label, attributes
        )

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
