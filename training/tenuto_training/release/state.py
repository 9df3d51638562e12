"""Where `champion` stands. Replicas follow the ledger's moves, and people see MLflow's alias: both are kept alike."""

import getpass
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from sqlalchemy import Engine

from tenuto_core.errors import BusyError, RegistryDownError, TenutoError
from tenuto_core.ledger import open_ledger, turn
from tenuto_core.ledger.releases import UNGATED, Action, Move, add_move, mark_aliased, moves
from tenuto_core.prediction import MODELS
from tenuto_core.times import iso
from tenuto_core.workspace import Workspace
from tenuto_training.bundle import Bundle
from tenuto_training.card import licences
from tenuto_training.registry import CHALLENGER, CHAMPION, Registry, Version
from tenuto_training.release.copies import kept_bundle
from tenuto_training.scoring import load_scorer

Json = dict[str, Any]


@dataclass(frozen=True)
class Release:
    """One model's registry and ledger, in step, and its moves as they stood when a command began."""

    workspace: Workspace
    reached: Registry | RegistryDownError  # `history` and `rollback` do without it
    ledger: Engine
    model: str
    history: list[Move]

    @classmethod
    def open(cls, workspace: Workspace, model: str) -> Self:
        ledger = open_ledger(workspace)
        try:
            follow_registry(workspace, registry := Registry(workspace), ledger)
        except RegistryDownError as error:
            return cls(workspace, error, ledger, model, _moves(ledger, model))
        return cls(workspace, registry, ledger, model, _moves(ledger, model))

    @classmethod
    def to_move(cls, workspace: Workspace, model: str) -> Self:
        """The ledger is read before MLflow's slow import, so that a rival who moves meanwhile is noticed."""
        seen = len(_moves(open_ledger(workspace), model))
        release = cls.open(workspace, model)
        _yield_to([move for move in release.history[seen:] if move.action != "outside"])
        return release

    @property
    def registry(self) -> Registry:
        if isinstance(self.reached, RegistryDownError):
            raise self.reached
        return self.reached

    @property
    def champion(self) -> int | None:
        return self.history[-1].version if self.history else None

    def has_served(self, version: int) -> bool:
        return any(move.version == version for move in self.history)

    def chosen(self, version: int | None) -> Version:
        return self.registry.require(self.model, CHALLENGER if version is None else version)

    def move(self, action: Action, to: int, bundle: Bundle, reason: str | None, evidence: Json, by: str = "") -> Json:
        """The ledger's row is the move. If the alias is not set now, whoever next follows the registry sets it."""
        with _lock(self.workspace, wait=30):
            self._align()
            _yield_to(_moves(self.ledger, self.model)[len(self.history) :])
            move = Move(self.model, action, to, self.champion, by or getpass.getuser(), reason, evidence, aliased=False)
            add_move(self.ledger, move)
            self._align()
        return described(move) | {"licences": licences(bundle)}

    def _align(self) -> None:
        with suppress(RegistryDownError):
            _align(self.registry, self.ledger, self.model)


def check_loads(bundle: Bundle, version: int) -> Bundle:
    """Checksums show only that the files are as they were written."""
    try:
        load_scorer(bundle)
    except Exception as error:
        raise TenutoError(f"{bundle.model} version {version} does not load ({error}): use another") from None
    return bundle


def history(workspace: Workspace, model: str) -> list[Json]:
    """Oldest first."""
    return list(map(described, Release.open(workspace, model).history))


def follow_registry(workspace: Workspace, registry: Registry, ledger: Engine) -> None:
    """Record each `champion` that was moved in MLflow itself. It takes the lock only if the two differ."""
    for model in MODELS:
        if not (noticed := _difference(registry, ledger, model)):
            continue
        if noticed.version:
            with suppress(TenutoError, OSError):  # replicas refuse a corrupt version, but the move was still made
                kept_bundle(workspace, model, noticed.version)
        with suppress(BusyError), _lock(workspace, wait=1):  # whoever holds it does this instead
            _align(registry, ledger, model)


def described(move: Move) -> Json:
    shown = {key: value for key, value in asdict(move).items() if key != "aliased"}
    return shown | {"at": iso(move.at), "skipped_gate": move.action in UNGATED}


def _align(registry: Registry, ledger: Engine, model: str) -> None:
    """Hold the lock."""
    if not (move := _difference(registry, ledger, model)):
        return
    if move.aliased:
        add_move(ledger, move)
    elif move.version and (version := registry.find(model, move.version)):
        registry.set_alias(version, CHAMPION)
        mark_aliased(ledger, model)


def _difference(registry: Registry, ledger: Engine, model: str) -> Move | None:
    """A move that only the ledger has, or else one that only MLflow has."""
    if (last := next(reversed(_moves(ledger, model)), None)) and not last.aliased:
        return last
    if not (registered := registry.champion(model)):
        return None
    version, since = registered
    if version is None and last and since > last.at:  # a new store, which never had the alias
        return None
    previous = last.version if last else None
    return None if version == previous else Move(model, "outside", version, previous, "MLflow")


def _yield_to(rivals: list[Move]) -> None:
    if rivals:
        won = rivals[-1]
        what = f"made version {won.version} the champion" if won.version else "removed the champion"
        raise TenutoError(
            f"{won.by} {what} of {won.model} meanwhile ({won.action}), so this changed nothing: "
            f"see `tenuto history {won.model}`, and run it again if you still mean to"
        )


def _moves(ledger: Engine, model: str) -> list[Move]:
    with ledger.connect() as connection:
        return moves(connection, model)


def _lock(workspace: Workspace, wait: float) -> AbstractContextManager[None]:
    return turn(workspace, "release", "another release is under way: try again", wait)
