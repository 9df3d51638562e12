"""The stages that train: sweep on Ray, log to MLflow, and write the bundle."""

import json
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from safetensors.numpy import save_file

from tenuto_core import versioning
from tenuto_core.arrays import Tensors
from tenuto_core.errors import CannotTrainError
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.heard import read_corpus
from tenuto_training.bundle import Bundle
from tenuto_training.card import CARD, model_card
from tenuto_training.pipeline.examples import labelled_for, risk_examples, severity_examples
from tenuto_training.sweep import tracked
from tenuto_training.trials import Example, Sweep

Trainer = Callable[[Sweep], tuple[Bundle, list[Tensors]]]  # and what it predicted of each example, held out
Prepare = Callable[[Workspace], tuple[dict[str, Example], Trainer]]


def severity(workspace: Workspace) -> None:
    _stage(workspace, "severity", _severity_trainer)


def risk(workspace: Workspace) -> None:
    _stage(workspace, "risk", _risk_trainer)


def _severity_trainer(workspace: Workspace) -> tuple[dict[str, Example], Trainer]:
    settings, (keyed, encoder) = workspace.settings, severity_examples(workspace)
    from tenuto_training.severity import training

    training.check_trainable(examples := list(keyed.values()), settings.scale)
    return keyed, partial(training.train, examples, settings.scale, encoder, settings.severity)


def _risk_trainer(workspace: Workspace) -> tuple[dict[str, Example], Trainer]:
    settings, (keyed, channels) = workspace.settings, risk_examples(workspace)
    from tenuto_training.risk import training

    training.check_trainable(examples := list(keyed.values()))
    sources = read_corpus(workspace)[0]
    extractor = next(filter(None, (sources[example.source].extractor for example in examples)), None)
    return keyed, partial(training.train, examples, settings.scale, channels, settings.risk, extractor=extractor)


def _stage(workspace: Workspace, model: str, prepare: Prepare) -> None:
    """A model that cannot train leaves empty folders, and the reason in its report."""
    for folder in (workspace.bundle(model), workspace.held_out(model)):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        examples, trainer = prepare(workspace)
        (bundle, held_out), terms = _tracked(workspace, model, examples, trainer), read_corpus(workspace)[0]
        for key, tensors in zip(examples, held_out, strict=True):
            save_file(tensors, workspace.held_out(model) / f"{key}.safetensors")
        counts = sorted(Counter(example.source for example in examples.values()).items())
        sources = {name: {**asdict(terms[name]), "interviews": count} for name, count in counts}
        bundle = replace(bundle, lineage=bundle.lineage | {"sources": sources} | _hearing(workspace))
        answered = (1 - bundle.reference["abstained"]) * len(examples) / len(labelled_for(workspace, model))
        bundle = replace(bundle, reference=bundle.reference | {"abstained": 1 - answered})  # with those left out
        bundle.save(workspace.bundle(model))
        (workspace.bundle(model) / CARD).write_text(model_card(bundle), encoding="utf-8")
        report: dict[str, object] = {"metrics": bundle.metrics, "evidence": bundle.evidence}
    except CannotTrainError as reason:
        report = {"reason": str(reason)}
    workspace.report(f"{model}.json").write_text(json.dumps(report, indent=1) + "\n")


def _hearing(workspace: Workspace) -> dict[str, object]:
    return workspace.settings.model_dump(include={"transcripts", "voice", "transcriber"})


def _tracked(
    workspace: Workspace, model: str, examples: dict[str, Example], trainer: Trainer
) -> tuple[Bundle, list[Tensors]]:
    """Train under a parent run, which gets the chosen settings' metrics."""
    settings = getattr(workspace.settings, model).model_dump()
    inputs, data_hash = (examples, workspace.settings.scale), versioning.raw_data_hash(workspace)
    with tracked(workspace, model, f"train-{model}", settings, inputs, data_hash) as sweep:
        bundle, held_out = trainer(sweep)
        sweep.runs.log_metrics(sweep.run_id, bundle.metrics)
        sweep.runs.log_params(sweep.run_id, {f"chosen.{name}": bundle.config[name] for name in settings["grid"]})
    shutil.rmtree(sweep.folder.parent)
    return replace(bundle, lineage={"run_id": sweep.run_id, **sweep.tags, "settings": settings}), held_out
