"""A workspace as one ZIP file, taken while it serves."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from tenuto_core import versioning
from tenuto_core.addresses import RECORDINGS, USES, Addresses
from tenuto_core.errors import InputError, TenutoError
from tenuto_core.ledger import WAIT_SECONDS, open_ledger, turn
from tenuto_core.ledger.releases import doubt_aliases
from tenuto_core.outside import note_copy
from tenuto_core.process import counted
from tenuto_core.storage import copy_storage
from tenuto_core.times import iso
from tenuto_core.workspace import PRIVATE, Workspace
from tenuto_features.corpus.erased import key_for
from tenuto_services.care.erasure import standing_still
from tenuto_services.care.files import BEFORE_MOVE
from tenuto_services.care.moving import copy_store

FORMAT = 1
MANIFEST = "tenuto-backup.json"
DATA = ("raw", "transcripts", "embeddings", "acoustics", "held_out")
FOLDERS = (".git", ".dvc", PRIVATE, "models", "reports", *(f"data/{name}" for name in DATA))
# Locks, logs and caches; and the databases and jobs, of which the snapshot is taken instead.
NOT_PRIVATE: tuple[str, ...] = ("*.lock", "*.log", "*.db", "*.db-*", "scratch-*", "serve", "up.json", RECORDINGS)
NOT_PRIVATE += (USES.format("*"), BEFORE_MOVE)  # a restored workspace has its own stores


def back_up(workspace: Workspace, path: Path) -> dict[str, Any]:
    path = path.expanduser().resolve()
    if path.exists():
        raise InputError(f"{path} exists: give the backup a new name")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder: make it, or choose another")
    if any(path.is_relative_to(workspace.root / folder) for folder in FOLDERS):
        raise InputError(f"{path} would be inside what is backed up: choose a place outside the workspace")
    open_ledger(workspace).dispose()
    partial = path.with_name(f"{path.name}.partial")
    with standing_still(workspace, sweeps=False), workspace.scratch("backup") as scratch:
        key_for(workspace)  # the backup must be able to recognise whoever is erased after it
        manifest = {"format": FORMAT, "at": iso(time.time()), "workspace": str(workspace.root)}
        shutil.copy(workspace.root / "params.yaml", scratch)
        _take_snapshot(workspace, snapshot := Workspace(scratch, Addresses()))
        taken = (each for each in _walk(snapshot.private("")) if each.suffix != ".lock")
        members = {str(each.relative_to(scratch)): each for each in taken}
        members |= {str(each.relative_to(workspace.root)): each for each in _own_files(workspace)}
        try:
            _write(partial, manifest, members)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        note_copy(workspace, "backup", path)
    return {"path": str(path), "at": manifest["at"], "bytes": path.stat().st_size}


def _take_snapshot(workspace: Workspace, snapshot: Workspace) -> None:
    """Every file that a row names is written before that row, so it is there to be copied after the ledger."""
    on_servers = [store for store in ("ledger", "mlflow", "storage") if getattr(workspace.addresses, store)]
    if on_servers:  # a job that is unfinished in the ledger's copy may have ended, and gone, by the time of the rest
        copy_storage(workspace, snapshot, [RECORDINGS])
    try:
        with ExitStack() as stack:
            ledger = None if "ledger" in on_servers else stack.enter_context(closing(_connect(workspace, "ledger.db")))
            with turn(workspace, "release", "a release is under way: try again", WAIT_SECONDS):
                if ledger:
                    _begin_with_jobs(workspace, ledger, snapshot)
                if workspace.private("mlflow.db").exists():
                    with closing(_connect(workspace, "mlflow.db")) as registry:
                        _copy(registry, snapshot.private("mlflow.db"))
            if ledger:
                _copy(ledger, snapshot.private("ledger.db"))
    except sqlite3.Error as error:
        raise TenutoError(f"the databases in {workspace.private('')} could not be copied: {error}") from None
    for store in on_servers:
        copy_store(store, workspace, snapshot)
    if "ledger" in on_servers and "storage" not in on_servers:
        copy_storage(workspace, snapshot, [RECORDINGS])
    if on_servers:
        doubt_aliases(ledger_copy := open_ledger(snapshot))
        ledger_copy.dispose()


def _begin_with_jobs(workspace: Workspace, ledger: sqlite3.Connection, snapshot: Workspace) -> None:
    """The ledger and the recording jobs, as of one moment. Requests wait only while the jobs' files are linked."""
    with closing(_connect(workspace, "ledger.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        ledger.execute("BEGIN").execute("SELECT count(*) FROM sqlite_master").fetchall()
        with suppress(FileNotFoundError, shutil.Error):  # those of a job that has just ended, or that are there already
            jobs, links = workspace.private(RECORDINGS), snapshot.private(RECORDINGS)
            shutil.copytree(jobs, links, copy_function=os.link, dirs_exist_ok=True)


def _connect(workspace: Workspace, name: str) -> sqlite3.Connection:
    return sqlite3.connect(workspace.private(name), timeout=WAIT_SECONDS, isolation_level=None)


def _copy(database: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        database.backup(copy)


def _own_files(workspace: Workspace) -> Iterator[Path]:
    """Nothing else that lies in the workspace's folder, such as a corpus or a virtual environment."""
    yield from (workspace.root / name for name in versioning.COMMITTED)
    for folder in (workspace.root / name for name in FOLDERS):
        skipped = {PRIVATE: NOT_PRIVATE, ".dvc": ("tmp",)}.get(folder.name, ())
        yield folder
        for path in folder.glob("*"):
            if not any(fnmatch(path.name, pattern) for pattern in skipped):
                yield from (path, *_walk(path))


def _walk(folder: Path) -> Iterator[Path]:
    """A folder that goes meanwhile, as a retained input does when it expires, is passed over."""
    return (Path(parent, name) for parent, folders, names in os.walk(folder) for name in (*folders, *names))


def _write(path: Path, manifest: dict[str, Any], members: dict[str, Path]) -> None:
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest))
            for name in counted(members, len(members), "backup: files"):
                with suppress(FileNotFoundError):
                    archive.write(members[name], name)
        file.flush()
        os.fsync(file.fileno())
