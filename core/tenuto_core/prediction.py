"""What a model makes of one interview."""

from dataclasses import dataclass, field
from typing import Any

MODELS = ("severity", "risk")
TOO_UNCERTAIN = "too_uncertain"  # the one abstention that still has drift signals


@dataclass(frozen=True)
class Prediction:
    """Either numbers, or the reasons for giving none."""

    numbers: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # a code, and the same in words
    signals: dict[str, float] = field(default_factory=dict)  # scalars that drift is measured on

    @property
    def status(self) -> str:
        return "abstained" if self.reasons else "scored"

    def answer(self, model: str, version: int) -> dict[str, Any]:
        """The JSON that users get."""
        reasons = [f"{code}: {words}" for code, words in self.reasons.items()]
        body = {"reasons": reasons} if reasons else self.numbers
        return {"model": {"name": model, "version": version}, "status": self.status, **body}
