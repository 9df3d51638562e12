"""One function for each command. Each imports what it needs, so that none pays for another's libraries."""

import json
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import tenuto
from tenuto.cli import display
from tenuto_core.errors import InputError
from tenuto_core.prediction import MODELS
from tenuto_core.workspace import Workspace


def init(arguments: Namespace) -> None:
    from tenuto_core.versioning import create_workspace

    workspace = create_workspace(arguments.workspace / arguments.folder, arguments.scale, arguments.encoder)
    settings = workspace.settings
    made = {"workspace": str(workspace.root), "scale": settings.scale.name, "encoder": settings.encoder.name}
    _report(arguments, made, display.created)


def ingest(arguments: Namespace) -> None:
    from tenuto_features.corpus.ingest import ingest
    from tenuto_features.corpus.recording import Reading

    reading = Reading(arguments.participant, arguments.interviewer)
    ingested = ingest(Workspace.open(arguments.workspace), arguments.path, reading, arguments.source)
    _report(arguments, asdict(ingested), display.ingested)
    if errors := [finding for finding in ingested.findings if finding.severity == "error"]:
        refused = {name for finding in errors for name in finding.ids}
        raise InputError(f"{len(refused)} interviews were left out; the first cause: {errors[0].message}")


def train(arguments: Namespace) -> None:
    from tenuto_training.pipeline import train

    _report(arguments, train(Workspace.open(arguments.workspace)), display.trained)


def stage(arguments: Namespace) -> None:
    from importlib import import_module

    module = {"code": "code", "embeddings": "features", "acoustics": "features"}.get(arguments.name, "models")
    getattr(import_module(f"tenuto_training.pipeline.{module}"), arguments.name)(Workspace.open(arguments.workspace))


def models(arguments: Namespace) -> None:
    from tenuto_training.registry import Registry

    registry = Registry(Workspace.open(arguments.workspace))
    _report(arguments, [asdict(version) for model in MODELS for version in registry.versions(model)], display.versions)


def promote(arguments: Namespace) -> None:
    from tenuto_training.release.promotion import promote

    move = promote(Workspace.open(arguments.workspace), arguments.model, arguments.version, arguments.reason)
    _report(arguments, move, display.promoted)


def predict(arguments: Namespace) -> None:
    from tenuto_features.corpus.readers import read_interviews
    from tenuto_features.corpus.recording import Reading

    reading = Reading(arguments.participant, arguments.interviewer, voice=arguments.model == "risk")
    corpora = [read_interviews(path, reading) for path in arguments.paths]
    model = tenuto.load(arguments.model, arguments.alias, arguments.workspace)
    _report(arguments, [model.predict(interview) for corpus in corpora for interview in corpus], display.answers)


def keys_create(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    key = keys.create_key(open_ledger(Workspace.open(arguments.workspace)), arguments.name, arguments.scope)
    _report(arguments, {"name": arguments.name, "scopes": sorted(set(arguments.scope)), "key": key}, lambda _: key)


def keys_list(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    _report(arguments, keys.list_keys(open_ledger(Workspace.open(arguments.workspace))), display.keys)


def keys_revoke(arguments: Namespace) -> None:
    from tenuto_core.ledger import keys, open_ledger

    keys.revoke_key(open_ledger(Workspace.open(arguments.workspace)), arguments.name)
    _report(arguments, {"name": arguments.name, "revoked": True}, lambda _: f"Revoked {arguments.name}.")


def up(arguments: Namespace) -> None:
    from tenuto_services.supervisor import running

    workspace = Workspace.open(arguments.workspace)
    with suppress(KeyboardInterrupt), running(workspace, arguments.host, arguments.port) as addresses:
        _report(arguments, asdict(addresses), display.addresses)
        _wait()


def demo(arguments: Namespace) -> None:
    from tenuto.demo import running_demo

    with suppress(KeyboardInterrupt), running_demo(arguments.workspace / arguments.folder, arguments.port) as shown:
        _report(arguments, shown, display.demo)
        _wait()


def status(arguments: Namespace) -> None:
    from tenuto_services.status import status

    _report(arguments, status(Workspace.open(arguments.workspace)), display.status)


def _report(arguments: Namespace, value: Any, in_words: Callable[[Any], str]) -> None:
    print(json.dumps(value) if arguments.json else in_words(value), file=arguments.stdout, flush=True)


def _wait() -> None:
    while True:
        time.sleep(1)
