"""From a backup to a workspace, without the people who have been erased since."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from tenuto_core import versioning
from tenuto_core.addresses import ERASED_KEY, ERASED_LIST, Addresses
from tenuto_core.errors import InputError
from tenuto_core.ledger import open_ledger
from tenuto_core.outside import note_copy
from tenuto_core.process import counted
from tenuto_core.storage import Stored, in_s3, on_disk
from tenuto_core.workspace import PRIVATE, Workspace
from tenuto_features.corpus.erased import add_to_list, key_for, list_of, read_list
from tenuto_services.care.backup import FORMAT, MANIFEST
from tenuto_services.care.erasure import BESIDE_BACKUP, erase_again
from tenuto_services.care.versions import opened

UNFINISHED = ".restoring"  # inside the new folder, so that a restore that is killed leaves no workspace
DAMAGED = (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, NotImplementedError, RuntimeError)


def restore(path: Path, folder: Path, lists: Sequence[Path] = (), beside: Path | None = None) -> dict[str, Any]:
    """`lists` are of erased people.

    Those beside the backup, in its own workspace, in `beside` and in the environment's storage are found unasked.
    """
    path, folder = path.expanduser().resolve(), folder.expanduser().resolve()
    for given in (path, *lists):
        if not given.is_file():
            raise InputError(f"{given} is not a file")
    with _filling(folder) as unfinished:
        manifest, workspace = _unpack(path, unfinished), Workspace(unfinished, Addresses())
        _ = workspace.settings  # one that this Tenuto cannot read is refused now
        open_ledger(workspace).dispose()
        origin = Path(manifest["workspace"])
        homes = [on_disk(home / PRIVATE) for home in {origin, (beside or origin).resolve()}]
        homes += [in_s3(url)] if (url := Addresses.from_environment(workspace.private("")).storage) else []
        found = [*map(on_disk, (*lists, *filter(Path.exists, [Path(f"{path}{BESIDE_BACKUP}")])))]
        found += [home / ERASED_LIST for home in homes if _shares_key(home, workspace)]
        note_copy(workspace, "backup", path)
        if origin != folder:
            note_copy(workspace, "workspace", origin)
        erased = None
        if entries := read_list(list_of(workspace)).union(*map(read_list, found)):
            add_to_list(list_of(workspace), entries)
            _keep_cache_inside(workspace)
            erased = erase_again(workspace)
    return {"workspace": str(folder), "at": manifest["at"], "erasures_from": list(map(str, found)), "erased": erased}


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """What is put in the folder that this gives becomes the content of `folder`. After a failure, nothing is left."""
    if (existed := folder.exists()) and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: restore into a new one")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    (unfinished := folder / UNFINISHED).mkdir()
    try:
        yield unfinished
    except BaseException:
        shutil.rmtree(unfinished if existed else folder)
        raise
    for path in sorted(unfinished.iterdir(), key=lambda path: path.name == "params.yaml"):
        path.rename(folder / path.name)
    unfinished.rmdir()


def _unpack(path: Path, folder: Path) -> dict[str, str]:
    """Gives the manifest. ZIP checks each file against its checksum, and makes no links."""
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer Tenuto: upgrade")
            members = [member for member in archive.infolist() if member.filename != MANIFEST]
            if any(name.is_absolute() or ".." in name.parts for name in map(PurePosixPath, archive.namelist())):
                raise ValueError("it names a file outside its own folder")
            made = [Path(archive.extract(each, folder)) for each in counted(members, len(members), "restore: files")]
        if not Workspace(folder).exists():
            raise ValueError("it holds no workspace")
        for member, each in zip(members, made, strict=True):
            each.chmod(_mode(member.filename, each.is_dir(), member.external_attr >> 16))
            os.utime(each, (at := time.mktime((*member.date_time, 0, 0, -1)), at))  # retained inputs expire by it
        return {key: str(manifest[key]) for key in ("at", "workspace")}
    except DAMAGED as error:
        raise InputError(f"{path} is not a backup of Tenuto's, or is damaged ({error}): use another") from None


def _mode(name: str, is_folder: bool, stored: int) -> int:
    """DVC would discard a listing that `erase` has rewritten, unless it is read-only in DVC's own way."""
    if is_folder:
        return 0o700
    return 0o444 if name.startswith(".dvc/cache/files/") else 0o600 | (stored & 0o100)


def _shares_key(home: Stored, workspace: Workspace) -> bool:
    with suppress(OSError):
        return (home / ERASED_KEY).read_bytes() == key_for(workspace)
    return False


def _keep_cache_inside(workspace: Workspace) -> None:
    """Erasing writes to DVC's cache, which the settings may have put elsewhere."""
    with opened(workspace) as repo:
        inside = Path(repo.cache.local.path).resolve().is_relative_to(workspace.root)
    if not inside:
        versioning.dvc(workspace, "cache", "dir", "--local", ".dvc/cache")
