"""Something that a user should know about their interviews."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    ids: list[str]
    message: str
    source: str = ""  # whose ids they are
    left_out: list[str] = field(default_factory=list)  # those of them that no model uses, because of this
