"""From a workspace's own stores to the servers that the environment names, with its history."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tenuto_core import versioning
from tenuto_core.addresses import EMBEDDED, VARIABLES, Addresses, has_embedded
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.bonds import forget_store
from tenuto_core.ledger.copying import copy_ledger, require_room
from tenuto_core.ledger.presence import runs_here
from tenuto_core.process import progress
from tenuto_core.storage import copy_storage, stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import holds_erased, list_of, read_list
from tenuto_services.care.erasure import standing_still
from tenuto_services.care.files import BEFORE_MOVE
from tenuto_services.running import MODULES
from tenuto_training.registry import Registry
from tenuto_training.registry.copying import copy_registry
from tenuto_training.sweep import follow_runs

STOP = "services are running in this workspace, and their answers would be left behind: stop them first"


def move(workspace: Workspace, lost: Sequence[str] = ()) -> dict[str, Any]:
    """Each store is copied whole before it is set aside, so a move that was stopped is simply run again."""
    private = workspace.private("")
    wanted = Addresses.from_environment(private)
    if not any(getattr(wanted, store) for store in EMBEDDED):
        raise TenutoError("there is nowhere to move to: set {ledger}, {storage} or {mlflow}".format_map(VARIABLES))
    waiting = [store for store in EMBEDDED if getattr(wanted, store) and has_embedded(private, store)]
    embedded: dict[str, Any] = dict.fromkeys(waiting)
    source = Workspace(workspace.root, replace(wanted, **embedded).settle(private))
    if any(runs_here(workspace, service) for service in ("serving", *MODULES)):
        raise TenutoError(STOP)
    moved = dict[str, int]()
    with workspace.lock("up", STOP), standing_still(source):
        for store in lost:
            forget_store(source, store)
        _check(source, Workspace(workspace.root, wanted), waiting)
        for store in waiting:  # in this order, so that services that are already running find what each row names
            progress(f"moving to {VARIABLES[store]}")
            target = Workspace(
                workspace.root, replace(source.addresses, filling=True, **{store: getattr(wanted, store)})
            )
            moved |= copy_store(store, source, target)
            _set_aside(workspace, store)
            target.addresses.settle(private)
            source = target
        stored(source, "")  # it is marked now, before any other clone's could be
        versioning.push_history(source)
    kept = private / BEFORE_MOVE
    uses = [VARIABLES[store] for store in EMBEDDED if getattr(wanted, store)]
    return {"variables": uses, "moved": moved, "kept": str(kept) if kept.exists() else None}


def copy_store(store: str, source: Workspace, target: Workspace) -> dict[str, int]:
    """Gives what was copied, by kind."""
    if store == "storage":
        return {"files": copy_storage(source, target)}
    if store == "ledger":
        ledgers = open_ledger(source), open_ledger(target)
        rows = copy_ledger(*ledgers)
        for ledger in ledgers:
            ledger.dispose()  # which folds SQLite's log into its file
        return {"rows": rows}
    ids, versions = copy_registry(Registry(source), Registry(target))
    follow_runs(target, ids)
    return {"runs": len(ids), "versions": versions}


def _check(source: Workspace, target: Workspace, waiting: list[str]) -> None:
    """Every server answers and can take this workspace, before anything is changed."""
    if "ledger" in waiting:
        require_room(open_ledger(source), open_ledger(target))
    beside = Workspace(source.root, replace(target.addresses, ledger=source.addresses.ledger, filling=bool(waiting)))
    if holds_erased(source):
        raise TenutoError("the corpus here holds people who have been erased: run `tenuto erase --listed`")
    Registry(source), Registry(beside)
    if not read_list(list_of(source)) >= read_list(list_of(beside)):
        raise TenutoError(f"{list_of(beside)} has people who are not erased here: restore with it as `--erased`")


def _set_aside(workspace: Workspace, store: str) -> None:
    (folder := workspace.private(BEFORE_MOVE) / store).mkdir(parents=True, exist_ok=True)
    for path in map(workspace.private, EMBEDDED[store]):
        if path.exists():
            path.rename(folder / path.name)
