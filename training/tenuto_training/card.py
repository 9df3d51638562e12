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
    "Tenuto's models support research and a clinician's decision. They do not diagnose, and they do not assess "
    "suicide risk. Their figures hold for people like those they were trained on."
)
STILL_NEEDED = (
    "External validation, at other sites and on later interviews, with the model and its thresholds fixed beforehand.",
    "A prospective study with the microphones, transcriber, language and questions of the real setting.",
    "A comparison with a structured clinical interview, since a questionnaire is a screen and not a diagnosis.",
    "Enough people in each subgroup, and among the severely ill, to bound the error and the calibration there.",
    "Evidence that clinicians understand its uncertainty, and that using it improves their decisions.",
    "A separate way to assess suicide risk, and a person who answers for each decision.",
    "Consent, ethical review, any approval that a medical device needs there, and monitoring once in use.",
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
        *([["## Recalibration", "", _recalibration(bundle)]] if "recalibrated" in bundle.lineage else []),
        ["## What a clinical use would still need", "", *(f"- {need}" for need in STILL_NEEDED)],
    ]
    return "\n\n".join(map("\n".join, sections)) + "\n"


def licences(bundle: Bundle) -> dict[str, str]:
    """The terms of each source that has any."""
    return {name: terms["licence"] for name, terms in bundle.lineage.get("sources", {}).items() if terms["licence"]}


def _recalibration(bundle: Bundle) -> str:
    return (
        "This is version {version}, recalibrated on its labelled answers for {people} people. The trained model's "
        "log-odds are multiplied by {slope:.3f} and shifted by {offset:+.3f}. "
        "The evidence above is the trained model's, from before any recalibration."
    ).format(**bundle.lineage["recalibrated"], **bundle.config["recalibration"])


def _text(given: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!~])", r"\\\1", " ".join(given.split()))
