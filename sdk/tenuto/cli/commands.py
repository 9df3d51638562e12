"""One function for each command. Each imports what it needs, so that none pays for another's libraries."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import tenuto
from tenuto.cli import display
from tenuto.cli.display import show
from tenuto_core.errors import InputError
from tenuto_core.prediction import MODELS
from tenuto_core.process import progress
from tenuto_core.settings import checked
from tenuto_core.versioning import create_workspace, require_raw_data_checked_out
from tenuto_core.workspace import Workspace

if TYPE_CHECKING:
    from tenuto_features.corpus.reading import Reading


def init(arguments: Namespace) -> None:
    workspace = create_workspace(arguments.workspace / arguments.folder, arguments.scale, arguments.encoder)
    settings = workspace.settings
    made = {"workspace": str(workspace.root), "scale": settings.scale.name, "encoder": settings.encoder.name}
    show(arguments, made, display.created)


def ingest(arguments: Namespace) -> None:
    from tenuto_features.corpus.ingest import ingest

    reading = reading_of(arguments, audio="never" if arguments.no_audio else "also")
    terms = {"scale": arguments.scale and arguments.scale.name}
    terms |= {"extractor": arguments.extractor, "licence": arguments.licence}
    ingested = asdict(ingest(Workspace.open(arguments.workspace), arguments.path, reading, arguments.source, **terms))
    show(arguments, ingested, display.ingested)
    _fail_on_errors(ingested["findings"], stored=ingested["interviews"] > 0)


def inspect(arguments: Namespace) -> None:
    from tenuto_features.corpus.inspection import inspect
    from tenuto_features.corpus.reading import Reading

    show(arguments, inspect(arguments.path, Reading(arguments.participant, arguments.interviewer)), display.inspected)


def audit(arguments: Namespace) -> None:
    from tenuto_features.audit import audit
    from tenuto_features.corpus.sources import read_sources

    workspace = Workspace.open(arguments.workspace)
    require_raw_data_checked_out(workspace)
    sources = {name: asdict(source) for name, source in read_sources(workspace.data("raw")).items()}
    findings = list(map(asdict, audit(workspace)))
    show(arguments, {"sources": sources, "findings": findings}, display.audited)
    _fail_on_errors(findings, stored=True)


def exclude(arguments: Namespace) -> None:
    from tenuto_features.corpus.exclusion import exclude

    excluded = exclude(Workspace.open(arguments.workspace), arguments.ids, arguments.source, arguments.undo)
    show(arguments, excluded, display.excluded)


def train(arguments: Namespace) -> None:
    from tenuto_training.pipeline import train

    show(arguments, train(Workspace.open(arguments.workspace)), display.trained)


def sweep(arguments: Namespace) -> None:
    from tenuto_training.sweep.files import read_sweep

    workspace, (name, written) = Workspace.open(arguments.workspace), read_sweep(arguments.name)
    settings, seeds = dict(arguments.set), {"seeds": arguments.seeds} if arguments.seeds else {}
    overrides = settings | seeds | ({"cls_encoder": arguments.cls_encoder} if arguments.cls_encoder else {})
    if written.get("model") == "risk":
        from tenuto_training.study.plan import Plan

        lists = {key: settings[key].split(",") for key in settings.keys() & {"families", "classifiers", "modes"}}
        plan = checked(Plan, written | overrides | lists, arguments.name)
        from tenuto_training.study.running import run_study

        show(arguments, run_study(workspace, name, plan, overrides), display.studied)
    else:
        from tenuto_training.paper.experiment import Experiment

        experiment = checked(Experiment, written | seeds, arguments.name)
        recipes = experiment.recipes(arguments.name, settings, arguments.cls_encoder)
        from tenuto_training.paper.running import run_experiment  # only now, so that a mistake does not wait for torch

        show(arguments, run_experiment(workspace, name, experiment, recipes, overrides), display.swept)


def report(arguments: Namespace) -> None:
    from tenuto_training.report import write_report

    written = write_report(Workspace.open(arguments.workspace), arguments.out, arguments.quote)
    show(arguments, written, display.reported)


def stage(arguments: Namespace) -> None:
    from importlib import import_module

    shared = {"embeddings": "features", "acoustics": "features", "severity": "models", "risk": "models"}
    module = shared.get(arguments.name, arguments.name)
    getattr(import_module(f"tenuto_training.pipeline.{module}"), arguments.name)(Workspace.open(arguments.workspace))


def models(arguments: Namespace) -> None:
    from tenuto_training.registry import Registry

    registry = Registry(Workspace.open(arguments.workspace))
    show(arguments, [asdict(version) for model in MODELS for version in registry.versions(model)], display.versions)


def predict(arguments: Namespace) -> None:
    from tenuto.speech import transcriber_for
    from tenuto_features.corpus.readers import read_interviews

    load = cache(partial(tenuto.load, arguments.model, arguments.alias, arguments.workspace))
    voice = arguments.model == "risk"
    reading = reading_of(
        arguments,
        several=len(arguments.paths) > 1,
        voice=voice,
        audio="instead" if voice and load().hears_audio else "needed",
    )
    corpora, answers, errors = [], [], []
    with transcriber_for(arguments.workspace) as transcriber:
        for path in arguments.paths:
            try:
                corpora.append(read_interviews(path, reading, transcriber))
            except InputError as error:
                errors.append(str(error))
        model = load() if corpora else None
        for interview in chain(*corpora):
            if isinstance(interview, InputError):
                errors.append(str(interview))
            elif model:
                try:
                    answers.append(model.predict(interview, arguments.trajectory))
                except InputError as error:
                    errors.append(f"interview {interview.id}: {error}")
    _report_all(arguments, answers, display.answers, errors)


def transcribe(arguments: Namespace) -> None:
    from tenuto.speech import transcriber_for, transcripts

    done, errors = [], []
    with transcriber_for(arguments.workspace, model=arguments.model, language=arguments.language) as transcriber:
        if arguments.install:
            transcriber.install()
            return show(arguments, {"model": transcriber.settings.model}, "WhisperX is ready, with {model}.".format_map)
        reading = reading_of(arguments, voice=False, audio="alone")
        for transcript in transcripts(arguments.path, reading, transcriber, arguments.out):
            if isinstance(transcript, InputError):
                errors.append(str(transcript))
            else:
                done.append(transcript)
                progress(f"transcribed {display.printable(transcript['id'])}")
    return _report_all(arguments, done, display.transcribed, errors)


def keys_create(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    key = keys.create_key(open_ledger(Workspace.open(arguments.workspace)), arguments.name, arguments.scope)
    show(arguments, {"name": arguments.name, "scopes": sorted(set(arguments.scope)), "key": key}, lambda _: key)


def keys_list(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    show(arguments, keys.list_keys(open_ledger(Workspace.open(arguments.workspace))), display.keys)


def keys_revoke(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    keys.revoke_key(open_ledger(Workspace.open(arguments.workspace)), arguments.name)
    show(arguments, {"name": arguments.name, "revoked": True}, lambda _: f"Revoked {arguments.name}.")


def up(arguments: Namespace) -> None:
    from tenuto_services.supervisor import running

    workspace = Workspace.open(arguments.workspace)
    with suppress(KeyboardInterrupt), running(workspace, arguments.host, arguments.port) as addresses:
        show(arguments, asdict(addresses), display.addresses)
        wait()


def demo(arguments: Namespace) -> None:
    from tenuto.demo import running_demo

    with suppress(KeyboardInterrupt), running_demo(arguments.workspace / arguments.folder, arguments.port) as shown:
        show(arguments, shown, display.demo)
        wait()


def reading_of(arguments: Namespace, **wanted: Any) -> Reading:
    from tenuto_features.corpus.reading import Reading
    from tenuto_features.formats.files import File

    turns, diarize = arguments.turns and File.at(arguments.turns), getattr(arguments, "diarize", False)
    who = (arguments.participant, arguments.interviewer, arguments.channel, arguments.single_speaker, turns, diarize)
    return Reading(*who, **wanted)


def _report_all(arguments: Namespace, results: list[Any], in_words: Callable[[Any], str], errors: list[str]) -> None:
    """What worked, and then what did not."""
    if results:
        show(arguments, results, in_words)
    for cause in errors[:-1]:
        progress(display.printable(cause))
    if errors:
        raise InputError(errors[-1])


def _fail_on_errors(findings: list[dict[str, Any]], stored: bool) -> None:
    if errors := [finding for finding in findings if finding["severity"] == "error"]:
        outcome = "`train` waits until each error is fixed or its ids are excluded" if stored else "nothing is stored"
        raise InputError(f"{errors[0]['code']}: {errors[0]['message']}; {outcome}")


def wait() -> None:
    while True:
        time.sleep(1)
