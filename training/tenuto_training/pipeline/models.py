"""The stages that train: gather examples, sweep on Ray, log to MLflow, and write the bundle."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tenuto_core import versioning
from tenuto_core.cluster import local_ray
from tenuto_core.errors import CannotTrainError, TenutoError, listed
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.store import Record, read_records
from tenuto_features.text.language import language_of
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle
from tenuto_training.pipeline.code import code_version
from tenuto_training.pipeline.features import ABOUT, read_rows
from tenuto_training.registry import Registry
from tenuto_training.severity.speech import new_words
from tenuto_training.trials import Example, Sweep

Trainer = Callable[[Sweep], Bundle]
COMMON_LANGUAGE = 0.1  # the share of interviews from which a language counts as the corpus's


def severity(workspace: Workspace) -> None:
    _stage(workspace, "severity", _severity_trainer)


def risk(workspace: Workspace) -> None:
    _stage(workspace, "risk", _risk_trainer)


def _severity_trainer(workspace: Workspace, records: list[Record]) -> Trainer:
    settings, folder = workspace.settings, workspace.data("embeddings")
    if not (records := [record for record in records if record.interview.turns]):
        raise CannotTrainError("the corpus has no transcripts")
    if not (records := [record for record in records if record.labels.score is not None]):
        raise CannotTrainError("no interview with a transcript has a `score`")
    from tenuto_training.severity import model, training

    about = json.loads((folder / ABOUT).read_bytes())
    languages = about["languages"] or _languages([record for record in records if record.labels.split != "test"])
    encoder = EncoderSource(about["name"], about["revision"], tuple(languages))
    examples, left_out = [], Counter[str]()
    for record in records:
        texts = [turn.text for turn in record.interview.turns]
        if reasons := model.reasons_to_abstain(texts, settings.severity.min_words, encoder.languages):
            left_out.update(reasons.keys())
        else:
            score, test = int(record.labels.score or 0), record.labels.split == "test"
            examples.append(Example(record.person, test, read_rows(folder, record), score, new_words(texts)))
    if left_out["language_not_covered"] > len(examples):
        raise CannotTrainError(
            f"the text is in {listed(_languages(records))}, which {encoder.name} does not cover: "
            "set encoder.name in params.yaml, for instance to paraphrase-multilingual-MiniLM-L12-v2"
        )
    for code, count in left_out.items():
        progress(f"severity: {count} interviews left out: {code}")
    training.check_trainable(examples, settings.scale)
    return partial(training.train, examples, settings.scale, encoder, settings.severity)


def _risk_trainer(workspace: Workspace, records: list[Record]) -> Trainer:
    settings, folder = workspace.settings, workspace.data("acoustics")
    if not (records := [record for record in records if record.channels]):
        raise CannotTrainError("the corpus has no acoustics")
    from tenuto_training.risk import model, training

    labelled = [
        Example(record.person, record.labels.split == "test", model.measured(read_rows(folder, record)), int(positive))
        for record in records
        if (positive := record.labels.positive(settings.scale.cutoff)) is not None
    ]
    examples = [example for example in labelled if len(example.features) >= settings.risk.min_utterances]
    if short := len(labelled) - len(examples):
        progress(f"risk: {short} interviews left out: fewer than {settings.risk.min_utterances} utterances")
    training.check_trainable(examples)
    channels = json.loads((folder / ABOUT).read_bytes())["channels"]
    return partial(training.train, examples, settings.scale, channels, settings.risk)


def _languages(records: list[Record]) -> list[str]:
    counts = Counter(language_of(" ".join(turn.text for turn in record.interview.turns)) for record in records)
    return sorted(language for language, count in counts.items() if count >= COMMON_LANGUAGE * len(records))


def _stage(workspace: Workspace, model: str, prepare: Callable[[Workspace, list[Record]], Trainer]) -> None:
    """A model that cannot train leaves an empty folder, and the reason in its report."""
    scale, records = workspace.settings.scale, read_records(workspace.data("raw"))
    if wrong := [r.interview.id for r in records if r.labels.score is not None and not scale.holds(r.labels.score)]:
        raise TenutoError(f"the scores of {listed(wrong)} are outside the scale {scale.name}: correct params.yaml")
    workspace.bundle(model).mkdir(parents=True, exist_ok=True)
    try:
        bundle = _tracked(workspace, model, prepare(workspace, records))
        bundle.save(workspace.bundle(model))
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
