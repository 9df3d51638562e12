"""A workspace: a folder with git, DVC, settings, data and a private `.tenuto/`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from tenuto_core.addresses import VARIABLES, Addresses
from tenuto_core.errors import BusyError, TenutoError
from tenuto_core.settings import Settings, read_settings, refuse_newer

PRIVATE = ".tenuto"


@dataclass(frozen=True)
class Workspace:
    root: Path
    given: Addresses | None = None  # instead of the environment's

    @classmethod
    def open(cls, folder: str | Path) -> Workspace:
        workspace = cls(Path(folder).expanduser().resolve())
        if not workspace.exists():
            raise TenutoError(f"{workspace.root} is not a workspace: make one with `tenuto init DIR`, or pass `-C DIR`")
        refuse_newer(workspace.root / "params.yaml")
        return workspace

    @classmethod
    def of_settings(cls, folder: str | Path) -> Workspace:
        """For a service. Where every store is on a server, it needs nothing in the folder but params.yaml."""
        workspace = cls(Path(folder).expanduser().resolve())
        if workspace.exists() or not (workspace.root / "params.yaml").exists():
            return cls.open(folder)
        if not (workspace.addresses.ledger and workspace.addresses.storage):
            needed = "{ledger} and {storage}".format_map(VARIABLES)
            raise TenutoError(f"{workspace.root} has settings, but is not a workspace: set {needed}, or pass `-C DIR`")
        refuse_newer(workspace.root / "params.yaml")
        return workspace

    def exists(self) -> bool:
        return all((self.root / name).exists() for name in ("params.yaml", "dvc.yaml", ".dvc"))

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root / "params.yaml")

    @cached_property
    def addresses(self) -> Addresses:
        return self.given or Addresses.from_environment(self.private("")).settle(self.private(""))

    def data(self, name: str) -> Path:
        return self.root / "data" / name

    def bundle(self, model: str) -> Path:
        return self.root / "models" / model

    def held_out(self, model: str) -> Path:
        """What the model predicted of each interview without its person, a file each."""
        return self.data("held_out") / model

    def report(self, name: str) -> Path:
        return self.root / "reports" / name

    def private(self, name: str) -> Path:
        """A path in the folder that git ignores and that only its owner can enter."""
        (self.root / PRIVATE).mkdir(mode=0o700, exist_ok=True)
        return self.root / PRIVATE / name

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """An empty private folder. Its name is fixed, so that what a killed process left there is removed next time."""
        folder = self.private(f"scratch-{name}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def lock(self, name: str, busy: str, wait: float = 0) -> Iterator[None]:
        """Hold a lock across processes, or fail with the message `busy` after `wait` seconds."""
        try:
            held = FileLock(self.private(f"{name}.lock"), thread_local=False).acquire(timeout=wait)
        except Timeout:
            raise BusyError(busy) from None
        with held:
            yield
