"""The one type that every reader ends in. It has no label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Self

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed

PARTICIPANT = "participant"
INTERVIEWER = "interviewer"

# Each limit is well above a two-hour interview.
MAX_UTTERANCES = 5_000
MAX_CHARACTERS = 500_000
MAX_CHANNELS = 2_000


@dataclass(frozen=True)
class Utterance:
    text: str
    speaker: str = PARTICIPANT
    start: float | None = None  # seconds
    end: float | None = None


@dataclass(frozen=True, eq=False)
class Acoustics:
    """Measures, a row for each participant utterance: (T, C). NaN is a missing value."""

    channels: tuple[str, ...]
    rows: FloatArray
    extractor: str | None = None  # where it is known

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.channels).items() if count > 1]:
            raise InputError(f"acoustics: channels named twice: {listed(repeated)}")
        if self.rows.shape[1:] != (len(self.channels),):
            raise InputError(f"acoustics: each row must have {len(self.channels)} values, one for each channel")
        if len(self.rows) > MAX_UTTERANCES or len(self.channels) > MAX_CHANNELS:
            raise InputError(f"acoustics: the limit is {MAX_UTTERANCES} rows, one an utterance, by {MAX_CHANNELS}")


@dataclass(frozen=True)
class Interview:
    """What was said, with each speaker a role, and how the participant's voice measured."""

    id: str = ""
    utterances: tuple[Utterance, ...] = ()
    acoustics: Acoustics | None = None
    tracks: Mapping[str, Acoustics] = field(default_factory=dict)  # other measures by utterance, such as `gaze`
    warnings: tuple[str, ...] = ()  # about its recording, each `code: words`

    def __post_init__(self) -> None:
        if names := {utterance.speaker for utterance in self.utterances} - {PARTICIPANT, INTERVIEWER}:
            raise InputError(f"utterances: a speaker is `{PARTICIPANT}` or `{INTERVIEWER}`, not {listed(names)}")
        check_length(self.utterances)

    @property
    def turns(self) -> list[Utterance]:
        """The participant's utterances. Models see no others: the questions asked can give the label away."""
        return [utterance for utterance in self.utterances if utterance.speaker == PARTICIPANT]

    def to_json(self) -> dict[str, Any]:
        """Without its id and its other tracks."""
        voice = self.acoustics and vars(self.acoustics) | {"rows": self.acoustics.rows.tolist()}
        return {"utterances": list(map(astuple, self.utterances)), "acoustics": voice, "warnings": self.warnings}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], name: str = "") -> Self:
        utterances, acoustics = tuple(Utterance(*each) for each in stored["utterances"]), None
        if voice := stored["acoustics"]:
            rows = np.array(voice["rows"], float).reshape(-1, len(voice["channels"]))
            acoustics = Acoustics(tuple(voice["channels"]), rows, voice["extractor"])
        return cls(name, utterances, acoustics, warnings=tuple(stored["warnings"]))


def check_length(utterances: Sequence[Utterance]) -> None:
    if len(utterances) > MAX_UTTERANCES or sum(len(utterance.text) for utterance in utterances) > MAX_CHARACTERS:
        raise InputError(f"utterances: the limit is {MAX_UTTERANCES}, with {MAX_CHARACTERS} characters in all")
