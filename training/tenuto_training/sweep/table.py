"""Results as text, for the terminal and for the report."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str]


def changed(overrides: Mapping[str, object]) -> list[str]:
    """A note on what the command line replaced, if anything."""
    settings = ", ".join(f"{key}={value}" for key, value in overrides.items())
    return [f"Changed from the sweep's file: {settings}."] if overrides else []
