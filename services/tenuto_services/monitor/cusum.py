"""A one-sided cumulative sum, and the alarm that it raises."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log
from typing import Literal

from tenuto_core.times import iso

Kind = Literal["drift", "calibration"]
ODDS = 27 / 7  # the rise that a test of events is tuned to: one in ten becomes three in ten


@dataclass(frozen=True)
class Alarm:
    kind: Kind
    signal: str
    direction: str  # up or down
    began: float  # the time of the interview at which the shift most likely did
    acknowledged: bool

    def described(self) -> dict[str, object]:
        return vars(self) | {"began": iso(self.began)}


@dataclass
class Cusum:
    evidence: float = 0  # 1 raises the alarm. It goes no higher, so that it falls soon after a shift ends
    began: float = 0
    raised: bool = False
    acknowledged: bool = False

    def add(self, step: float, at: float) -> None:
        """`step` is a share of the limit. An alarm stands until it is acknowledged and its shift is over."""
        if not (self.evidence or self.raised):
            self.began = at
        self.evidence = min(max(self.evidence + step, 0), 1)
        if self.evidence == 1:
            self.raised = True
        elif self.acknowledged and not self.evidence:
            self.raised = self.acknowledged = False

    def acknowledge(self) -> None:
        self.raised = self.acknowledged = self.raised and self.evidence > 0


def log_ratio(happened: bool, chance: float) -> float:
    """How much likelier this is if the event's odds are `ODDS` times those promised."""
    return happened * log(ODDS) - log(1 + chance * (ODDS - 1))


def alarms_of(kind: Kind, tests: Mapping[str, Cusum]) -> list[Alarm]:
    """Tests are named `SIGNAL DIRECTION`."""
    raised = [(name.split(), test) for name, test in tests.items() if test.raised]
    return [Alarm(kind, signal, direction, test.began, test.acknowledged) for (signal, direction), test in raised]
