"""What a model makes of one interview."""

from dataclasses import dataclass, field
from typing import Any

MODELS = ("severity", "risk")


@dataclass(frozen=True)
class Prediction:
    """Numbers, or the reasons for giving none. One that is too uncertain has both, and its numbers are withheld."""

    numbers: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # a code, and the same in words
    signals: dict[str, float] = field(default_factory=dict)  # scalars that drift is measured on
    trace: dict[str, Any] | None = None  # how it came about, for a reviewer

    @property
    def status(self) -> str:
        return "abstained" if self.reasons else "scored"

    @property
    def withheld(self) -> dict[str, Any]:
        """For the gate, since a threshold must not choose the people that a version is judged on."""
        return self.numbers if self.reasons else {}

    def answer(self, model: str, version: int) -> dict[str, Any]:
        """The JSON that users get."""
        reasons = [f"{code}: {words}" for code, words in self.reasons.items()]
        body = {"reasons": reasons} if reasons else self.numbers
        return {"model": {"name": model, "version": version}, "status": self.status, **body}


def chance_of_positive(numbers: dict[str, Any]) -> float:
    """Of either model."""
    return float(numbers["p_at_cutoff" if "p_at_cutoff" in numbers else "probability"])


def is_positive(numbers: dict[str, Any]) -> bool:
    return bool(numbers.get("flag", numbers.get("p_at_cutoff", 0) >= 0.5))
