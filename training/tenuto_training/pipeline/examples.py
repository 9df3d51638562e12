"""The labelled interviews that each model learns from, as the feature stages left them."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import CannotTrainError
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.sources import read_sources
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import common_languages
from tenuto_features.text.source import EncoderSource
from tenuto_features.voice import channel_order
from tenuto_training.pipeline.audit import records_for
from tenuto_training.pipeline.features import ABOUT, read_embeddings, read_track
from tenuto_training.trials import Example


def labelled_for(workspace: Workspace, model: str) -> list[Record]:
    """Those with the model's input and its label, including any that it would abstain on."""
    records = records_for(workspace, model)
    if model == "risk":
        return [record for record in records if record.channels and record.labels.has_outcome]
    return [record for record in records if record.interview.turns and record.labels.score is not None]


def severity_examples(workspace: Workspace) -> tuple[dict[str, Example], EncoderSource]:
    """By their records' keys, and the encoder that embedded them."""
    if not (records := [record for record in records_for(workspace, "severity") if record.interview.turns]):
        raise CannotTrainError("the corpus has no transcripts")
    if not (records := [record for record in records if record.labels.score is not None]):
        raise CannotTrainError("no interview with a transcript has a `score`")
    from tenuto_training.severity.model import reasons_to_abstain
    from tenuto_training.severity.speech import Talk

    encoder = EncoderSource.from_json(json.loads((workspace.data("embeddings") / ABOUT).read_bytes()))
    said = {record.key: [turn.text for turn in record.interview.turns] for record in records}
    languages = encoder.languages or common_languages([said[r.key] for r in records if r.labels.split != "test"])
    examples, left_out = {}, Counter[str]()
    for record in records:
        if reasons := reasons_to_abstain(Talk(said[record.key]), workspace.settings.severity.min_words, languages):
            left_out.update(reasons.keys())
        else:
            example = _example(record, read_embeddings(workspace, record), int(record.labels.score or 0))
            examples[record.key] = replace(example, texts=said[record.key])
    for code, count in left_out.items():
        progress(f"severity: {count} interviews left out: {code}")
    return examples, replace(encoder, languages=tuple(languages))


def risk_examples(workspace: Workspace) -> tuple[dict[str, Example], tuple[str, ...]]:
    """By their records' keys, and their channels."""
    settings = workspace.settings
    if not (records := [record for record in records_for(workspace, "risk") if record.channels]):
        raise CannotTrainError("the corpus has no acoustics")
    from tenuto_training.risk.model import is_measured

    channels, labelled = records[0].channels, {}
    for record in records:
        positive = record.labels.positive(settings.scale.cutoff)
        if positive is not None and (voice := read_track(workspace, record.key)):
            rows = voice.rows[:, channel_order(voice.channels, channels)]
            labelled[record.key] = _example(record, rows[is_measured(rows)], int(positive))
    examples = {key: each for key, each in labelled.items() if len(each.features) >= settings.risk.min_utterances}
    if short := len(labelled) - len(examples):
        progress(f"risk: {short} interviews left out: fewer than {settings.risk.min_utterances} utterances")
    return examples, channels


def only_layout(workspace: Workspace, examples: Iterable[Example]) -> str:
    """Such as `daic-woz`, if all of these came in it. Published figures are comparable only then."""
    sources = read_sources(workspace.data("raw"))
    layout, *others = {sources[example.source].layout for example in examples}
    return "" if others else layout


def _example(record: Record, features: FloatArray, target: int) -> Example:
    split = record.labels.split
    return Example(record.person, split == "test", features, target, source=record.source, dev=split == "dev")
