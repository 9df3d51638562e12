"""A workspace: a folder with git, DVC, settings, data and a private `.tenuto/`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from tenuto_core.errors import TenutoError
from tenuto_core.settings import Settings, read_settings, refuse_newer

PRIVATE = ".tenuto"
RETAINED = "retained"  # inside it, with a folder for each input


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, folder: str | Path) -> "Workspace":
        workspace = cls(Path(folder).expanduser().resolve())
        if not workspace.exists():
            raise TenutoError(f"{workspace.root} is not a workspace: make one with `tenuto init DIR`, or pass `-C DIR`")
        refuse_newer(workspace.root / "params.yaml")
        return workspace

    def exists(self) -> bool:
        return all((self.root / name).exists() for name in ("params.yaml", "dvc.yaml", ".dvc"))

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root / "params.yaml")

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
            held = FileLock(self.private(f"{name}.lock")).acquire(timeout=wait)
        except Timeout:
            raise TenutoError(busy) from None
        with held:
            yield
