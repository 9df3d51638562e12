"""The files that services share: released bundles, recording jobs, retained inputs and the list of erased people.

They lie in the workspace's private folder or, with TENUTO_STORAGE_URL, in S3.
"""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import fsspec

from tenuto_core.addresses import EMBEDDED, OWNER, RETAINED, VARIABLES
from tenuto_core.errors import OutageError, TenutoError
from tenuto_core.ledger.bonds import check_bond, is_shared, mark_for
from tenuto_core.process import counted
from tenuto_core.workspace import Workspace

DATED = ".written-"  # before a time, in the name of an empty file, since S3 cannot backdate one
PATIENCE = {"connect_timeout": 3, "read_timeout": 15, "retries": {"total_max_attempts": 2}}


@dataclass(frozen=True)
class Stored:
    """A file or a folder on this machine's disk. Whatever is missing raises `FileNotFoundError`."""

    path: str
    files: Any  # an fsspec file system

    def __truediv__(self, name: str) -> Stored:
        return replace(self, path=f"{self.path}/{name}".rstrip("/"))

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[-1]

    def exists(self) -> bool:
        with self._reaching():
            return bool(self.files.exists(self.path))

    def names(self) -> list[str]:
        """Of what is directly in this folder."""
        with suppress(FileNotFoundError), self._reaching():
            return sorted(path.rpartition("/")[-1] for path in self.files.ls(self.path, detail=False))
        return []

    def written(self) -> dict[str, float]:
        """When each file below this folder was, by its path from here."""
        paths = (Path(parent, name) for parent, _, names in os.walk(self.path) for name in names)
        found = {}
        for path in paths:
            with suppress(FileNotFoundError):
                found[path.relative_to(self.path).as_posix()] = path.stat().st_mtime
        return found

    def backdate(self, at: float) -> None:
        os.utime(self.path, (at, at))

    def read_bytes(self) -> bytes:
        with self._reaching():
            return bytes(self.files.cat_file(self.path))

    def open(self) -> BinaryIO:
        return Path(self.path).open("rb")

    def write_bytes(self, content: bytes) -> None:
        self.write(io.BytesIO(content))

    def write(self, content: BinaryIO) -> None:
        """In one step and through to the disk, since the ledger may be about to say that it is there."""
        (folder := Path(self.path).parent).mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".new-", delete=False) as new:
            try:
                shutil.copyfileobj(content, new)
                new.flush()
                os.fsync(new.fileno())
                Path(new.name).replace(self.path)
            finally:
                Path(new.name).unlink(missing_ok=True)

    def move_to(self, other: Stored) -> None:
        Path(other.path).parent.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # another process was first
            Path(self.path).rename(other.path)

    def remove(self) -> None:
        while self.exists():  # another process may be removing it too
            with suppress(FileNotFoundError):
                self.files.rm(self.path, recursive=True)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        yield


class InS3(Stored):
    """Any failure but a missing file is an `OutageError`, so that it is never taken for the file's own fault."""

    def __str__(self) -> str:
        return f"s3://{self.path}"

    def written(self) -> dict[str, float]:
        with self._reaching():
            found = self.files.find(self.path, detail=True)
        below = {path.removeprefix(self.path): about for path, about in found.items() if not path.endswith("/")}
        times = {path[1:]: about["LastModified"].timestamp() for path, about in below.items() if path}
        return {path: float(path.partition(DATED)[-1] or at) for path, at in times.items()}

    def backdate(self, at: float) -> None:
        if DATED not in self.name:
            replace(self, path=f"{self.path}{DATED}{at:.0f}").write_bytes(b"")

    def open(self) -> BinaryIO:
        """A copy with no name, which goes with its process."""
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with self._reaching(), self.files.open(self.path, "rb") as file:
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        return copy

    def write(self, content: BinaryIO) -> None:
        with self._reaching(missing_too=True):
            file = self.files.open(self.path, "wb")  # not in `with`, which would keep half of it after an error
            try:
                shutil.copyfileobj(content, file)
            except BaseException:
                file.discard()
                raise
            file.close()

    def move_to(self, other: Stored) -> None:
        """It has no single step, so it may be done twice, and all is at the new place before any goes from the old."""
        with suppress(FileNotFoundError), self._reaching():  # another process was first
            for name in self.written():
                self.files.cp_file((self / name).path, (other / name).path)
        self.remove()

    def remove(self) -> None:
        with self._reaching():
            for path in self.files.find(self.path):
                self.files.rm_file(path)

    @contextmanager
    def _reaching(self, missing_too: bool = False) -> Iterator[None]:
        from aiohttp import ClientError
        from botocore.exceptions import BotoCoreError

        try:
            yield
        except (OSError, BotoCoreError, ClientError) as error:
            if isinstance(error, FileNotFoundError) and not missing_too:
                raise
            advice = f"check {VARIABLES['storage']}, that its bucket exists, and the AWS_ variables"
            raise OutageError("storage", f"{error}", advice) from None


def stored(workspace: Workspace, name: str) -> Stored:
    return (_claimed(workspace) if is_shared(workspace, "storage") else on_disk(workspace.private(""))) / name


def on_disk(path: Path) -> Stored:
    return Stored(str(path.absolute()), fsspec.filesystem("file"))


def in_s3(url: str) -> Stored:
    files, path = fsspec.url_to_fs(url, use_listings_cache=False, config_kwargs=PATIENCE)
    files.retries = 2
    return InS3(path.rstrip("/"), files)


def copy_storage(source: Workspace, target: Workspace, tops: Sequence[str] = EMBEDDED["storage"]) -> int:
    """Gives the number of files. One that goes meanwhile, as an input does when it expires, is passed over."""
    copied = 0
    for top in (top for top in tops if top != OWNER):
        files = stored(source, top).written() or {"": 0}  # or it is itself a file
        for name in counted(files, len(files), f"storage: {top}"):
            with suppress(FileNotFoundError, IsADirectoryError), (stored(source, top) / name).open() as file:
                (copy := stored(target, top) / name).write(file)
                copied += 1
                if top == RETAINED:  # it expires when it would have
                    copy.backdate(files[name])
    return copied


@cache
def _claimed(workspace: Workspace) -> Stored:
    """Two workspaces in one place would serve each other's models, and clear away each other's jobs."""
    root = in_s3(url) if (url := workspace.addresses.storage) else on_disk(workspace.private(""))
    ours, owner = mark_for(workspace, "storage"), None
    with suppress(FileNotFoundError):
        owner = (root / OWNER).read_bytes().decode()
    if owner != ours:
        in_use = owner and any((root / name).exists() for name in EMBEDDED["storage"] if name != OWNER)
        check_bond(workspace, "storage", [owner] if in_use else [], TenutoError)
        (root / OWNER).write_bytes(ours.encode())
    check_bond(workspace, "storage", [ours], TenutoError)
    return root
