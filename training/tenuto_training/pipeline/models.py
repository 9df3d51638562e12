"""The stages that train: gather examples, sweep on Ray, log to MLflow, and write the bundle."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from tenuto_core import versioning
from tenuto_core.arrays import FloatArray
from tenuto_core.cluster import local_ray
from tenuto_core.errors import CannotTrainError
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.sources import read_sources
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import common_languages
from tenuto_features.text.source import EncoderSource
from tenuto_features.voice import channel_order
from tenuto_training.bundle import Bundle
from tenuto_training.card import CARD, model_card
from tenuto_training.pipeline.audit import records_for
from tenuto_training.pipeline.code import code_version
from tenuto_training.pipeline.features import ABOUT, read_acoustics, read_embeddings
from tenuto_training.registry import Registry
from tenuto_training.severity.speech import new_words
from tenuto_training.trials import Example, Sweep

Trainer = Callable[[Sweep], Bundle]
Prepare = Callable[[Workspace, list[Record]], tuple[list[Example], Trainer]]


def severity(workspace: Workspace) -> None:
    _stage(workspace, "severity", _severity_trainer)


def risk(workspace: Workspace) -> None:
    _stage(workspace, "risk", _risk_trainer)


def _severity_trainer(workspace: Workspace, records: list[Record]) -> tuple[list[Example], Trainer]:
    settings = workspace.settings
    if not (records := [record for record in records if record.interview.turns]):
        raise CannotTrainError("the corpus has no transcripts")
    if not (records := [record for record in records if record.labels.score is not None]):
        raise CannotTrainError("no interview with a transcript has a `score`")
    from tenuto_training.severity import model, training

    about = json.loads((workspace.data("embeddings") / ABOUT).read_bytes())
    said = {record.key: [turn.text for turn in record.interview.turns] for record in records}
    languages = about["languages"] or common_languages([said[r.key] for r in records if r.labels.split != "test"])
    encoder = EncoderSource(about["name"], about["revision"], tuple(languages))
    examples, left_out = [], Counter[str]()
    for record in records:
        if reasons := model.reasons_to_abstain(said[record.key], settings.severity.min_words, encoder.languages):
            left_out.update(reasons.keys())
        else:
            example = _example(record, read_embeddings(workspace, record), int(record.labels.score or 0))
            examples.append(replace(example, words=new_words(said[record.key])))
    for code, count in left_out.items():
        progress(f"severity: {count} interviews left out: {code}")
    training.check_trainable(examples, settings.scale)
    return examples, partial(training.train, examples, settings.scale, encoder, settings.severity)


def _risk_trainer(workspace: Workspace, records: list[Record]) -> tuple[list[Example], Trainer]:
    settings = workspace.settings
    if not (records := [record for record in records if record.channels]):
        raise CannotTrainError("the corpus has no acoustics")
    from tenuto_training.risk import model, training

    channels, labelled = read_acoustics(workspace, records[0]).channels, []
    for record in records:
        if (positive := record.labels.positive(settings.scale.cutoff)) is not None:
            voice = read_acoustics(workspace, record)
            rows = model.measured(voice.rows[:, channel_order(voice.channels, channels)])
            labelled.append(_example(record, rows, int(positive)))
    examples = [example for example in labelled if len(example.features) >= settings.risk.min_utterances]
    if short := len(labelled) - len(examples):
        progress(f"risk: {short} interviews left out: fewer than {settings.risk.min_utterances} utterances")
    training.check_trainable(examples)
    return examples, partial(training.train, examples, settings.scale, channels, settings.risk)


def _example(record: Record, features: FloatArray, target: int) -> Example:
    return Example(record.person, record.labels.split == "test", features, target, source=record.source)


def _stage(workspace: Workspace, model: str, prepare: Prepare) -> None:
    """A model that cannot train leaves an empty folder, and the reason in its report."""
    workspace.bundle(model).mkdir(parents=True, exist_ok=True)
    try:
        examples, trainer = prepare(workspace, records_for(workspace, model))
        bundle, terms = _tracked(workspace, model, trainer), read_sources(workspace.data("raw"))
        counts = sorted(Counter(example.source for example in examples).items())
        sources = {name: {**asdict(terms[name]), "interviews": count} for name, count in counts}
        bundle = replace(bundle, lineage=bundle.lineage | {"sources": sources})
        bundle.save(workspace.bundle(model))
        (workspace.bundle(model) / CARD).write_text(model_card(bundle), encoding="utf-8")
        report: dict[str, object] = {"metrics": bundle.metrics, "evidence": bundle.evidence}
    except CannotTrainError as reason:
        report = {"reason": str(reason)}
    workspace.report(f"{model}.json").write_text(json.dumps(report, indent=1) + "\n")


def _tracked(workspace: Workspace, model: str, trainer: Trainer) -> Bundle:
    """Train under a parent run, which gets the chosen settings' metrics."""
    progress(f"{model}: starting Ray")
    registry, settings = Registry(workspace), getattr(workspace.settings, model).model_dump()
    tags = {"data_hash": versioning.raw_data_hash(workspace), "code_version": code_version()}
    registry.end_abandoned_runs(model)
    run_id, status = registry.start_run(model, "train", settings, tags), "FAILED"
    try:
        with local_ray(workspace.private("ray.log")), workspace.scratch("tune") as scratch:
            from tenuto_training.sweep import TuneSweep

            bundle = trainer(TuneSweep(registry, model, run_id, tags, scratch, use_gpus=model == "severity"))
        registry.log_metrics(run_id, bundle.metrics)
        registry.log_params(run_id, {f"chosen.{name}": bundle.config[name] for name in settings["grid"]})
        status = "FINISHED"
    finally:
        registry.end_run(run_id, status)
    return replace(bundle, lineage={"run_id": run_id, **tags, "settings": settings})
