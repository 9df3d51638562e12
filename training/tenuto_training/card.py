"""A model card in Markdown, from the bundle alone."""

import re

from tenuto_training.bundle import Bundle
from tenuto_training.release.evidence import Evidence

CARD = "model_card.md"
PURPOSES = {
    "severity": "A probability distribution over the {} score, from a participant's words.",
    "risk": "The probability of a positive label on {}, from how a participant's voice varies.",
}
INTENDED_USE = (
    "It supports research and a clinician's decision. It does not diagnose, and it does not assess suicide risk. "
    "Its figures hold for people like those it was trained on."
)


def model_card(bundle: Bundle) -> str:
    sources = [
        f"| `{name}` | {terms['interviews']} | {_text(terms['licence'] or 'Not stated')} |"
        for name, terms in bundle.lineage.get("sources", {}).items()
    ]
    metrics = [f"| `{name}` | {value:.4g} |" for name, value in bundle.metrics.items()]
    sections = [
        [f"# {bundle.model}", "", PURPOSES[bundle.model].format(bundle.scale), INTENDED_USE],
        ["## Data", "", "| Source | Interviews | Licence |", "|---|---|---|", *sources],
        ["## Evidence", "", f"{Evidence(**bundle.evidence)}.", "", "| Metric | Value |", "|---|---|", *metrics],
    ]
    return "\n\n".join(map("\n".join, sections)) + "\n"


def licences(bundle: Bundle) -> dict[str, str]:
    """The terms of each source that has any."""
    return {name: terms["licence"] for name, terms in bundle.lineage.get("sources", {}).items() if terms["licence"]}


def _text(given: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!~])", r"\\\1", " ".join(given.split()))
