"""The stages that train: sweep on Ray, log to MLflow, and write the bundle."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

from safetensors.numpy import save_file

from tenuto_core import versioning
from tenuto_core.errors import CannotTrainError
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.sources import read_sources
from tenuto_training.bundle import Bundle
from tenuto_training.card import CARD, model_card
from tenuto_training.pipeline.examples import risk_examples, severity_examples
from tenuto_training.sweep import tracked
from tenuto_training.trials import Example, Sweep

HELD_OUT = "held_out"  # under data/: what `severity` predicted of each interview, a file each, for the report

Trainer = Callable[[Sweep], Bundle]
Prepare = Callable[[Workspace], tuple[list[Example], Trainer]]


def severity(workspace: Workspace) -> None:
    workspace.data(HELD_OUT).mkdir(exist_ok=True)
    _stage(workspace, "severity", _severity_trainer)


def risk(workspace: Workspace) -> None:
    _stage(workspace, "risk", _risk_trainer)


def _severity_trainer(workspace: Workspace) -> tuple[list[Example], Trainer]:
    settings, (keyed, encoder) = workspace.settings, severity_examples(workspace)
    from tenuto_training.severity import training

    training.check_trainable(examples := list(keyed.values()), settings.scale)

    def trainer(sweep: Sweep) -> Bundle:
        bundle, held_out = training.train(examples, settings.scale, encoder, settings.severity, sweep)
        for key, tensors in zip(keyed, held_out, strict=True):
            save_file(tensors, workspace.data(HELD_OUT) / f"{key}.safetensors")
        return bundle

    return examples, trainer


def _risk_trainer(workspace: Workspace) -> tuple[list[Example], Trainer]:
    settings, (examples, channels) = workspace.settings, risk_examples(workspace)
    from tenuto_training.risk import training

    training.check_trainable(examples)
    return examples, partial(training.train, examples, settings.scale, channels, settings.risk)


def _stage(workspace: Workspace, model: str, prepare: Prepare) -> None:
    """A model that cannot train leaves an empty folder, and the reason in its report."""
    workspace.bundle(model).mkdir(parents=True, exist_ok=True)
    try:
        examples, trainer = prepare(workspace)
        bundle, terms = _tracked(workspace, model, examples, trainer), read_sources(workspace.data("raw"))
        counts = sorted(Counter(example.source for example in examples).items())
        sources = {name: {**asdict(terms[name]), "interviews": count} for name, count in counts}
        bundle = replace(bundle, lineage=bundle.lineage | {"sources": sources})
        bundle.save(workspace.bundle(model))
        (workspace.bundle(model) / CARD).write_text(model_card(bundle), encoding="utf-8")
        report: dict[str, object] = {"metrics": bundle.metrics, "evidence": bundle.evidence}
    except CannotTrainError as reason:
        report = {"reason": str(reason)}
    workspace.report(f"{model}.json").write_text(json.dumps(report, indent=1) + "\n")


def _tracked(workspace: Workspace, model: str, examples: Sequence[Example], trainer: Trainer) -> Bundle:
    """Train under a parent run, which gets the chosen settings' metrics."""
    settings = getattr(workspace.settings, model).model_dump()
    inputs, data_hash = (examples, workspace.settings.scale), versioning.raw_data_hash(workspace)
    with tracked(workspace, model, f"train-{model}", settings, inputs, data_hash) as sweep:
        bundle = trainer(sweep)
        sweep.runs.log_metrics(sweep.run_id, bundle.metrics)
        sweep.runs.log_params(sweep.run_id, {f"chosen.{name}": bundle.config[name] for name in settings["grid"]})
    shutil.rmtree(sweep.folder.parent)
    return replace(bundle, lineage={"run_id": sweep.run_id, **sweep.tags, "settings": settings})
