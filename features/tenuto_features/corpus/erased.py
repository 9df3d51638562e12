"""Who has been erased, as keyed hashes: they tell whether a name is among them, and only to whoever has the key."""

import hashlib
import os
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.labels import Labels, loosely
from tenuto_features.corpus.sources import TRAFFIC, Corpus
from tenuto_features.corpus.store import key_of

KEY, LIST = "erased.key", "erased.txt"
ANY_SOURCE = "*"
LINE = re.compile(r"([0-9a-f]{32}) ([0-9a-f]{32})")
Entry = tuple[str, str]  # the hash that names an erasure, and one of its marks


@dataclass(frozen=True)
class Erased:
    """Each mark stands for a person's name, an interview's key or a DVC object."""

    key: bytes
    marks: set[str]

    @classmethod
    def read(cls, workspace: Workspace) -> "Erased":
        entries = read_list(workspace.private(LIST))
        return cls(key_for(workspace) if entries else b"", {mark for _, mark in entries})

    def mark(self, *fact: str) -> str:
        return hashlib.blake2b("\0".join(fact).encode(errors="replace"), key=self.key, digest_size=16).hexdigest()

    def add(self, *fact: str) -> None:
        self.marks.add(self.mark(*fact))

    def has(self, *fact: str) -> bool:
        return self.mark(*fact) in self.marks

    def add_person(self, source: str, name: str) -> None:
        self.add("person", source, _spelled(source, name))

    def has_person(self, source: str, name: str) -> bool:
        return self.has("person", source, _spelled(source, name)) or self.has("person", ANY_SOURCE, name)


def without_erased(corpus: Corpus, source: str, erased: Erased) -> tuple[Corpus, list[Finding]]:
    """An interview is known again by its person or by its id."""
    names = {*corpus.recordings, *corpus.labels, *(fault.ids[0] for fault in corpus.faults)}
    gone = {
        name
        for name in names
        if erased.has_person(source, corpus.labels.get(name, Labels()).person or name)
        or erased.has("interview", key_of(source, name))
    }
    rest = replace(
        corpus,
        recordings={name: read for name, read in corpus.recordings.items() if name not in gone},
        labels={name: labels for name, labels in corpus.labels.items() if name not in gone},
        faults=[fault for fault in corpus.faults if fault.ids[0] not in gone],
    )
    message = "not stored, since a person or interview of this name was erased"
    return rest, [Finding("erased", "warning", sorted(gone), message)] if gone else []


def key_for(workspace: Workspace) -> bytes:
    """Made on first use. Hold the lock `pipeline` if this may be that."""
    if not (path := workspace.private(KEY)).exists():
        if read_list(workspace.private(LIST)):
            raise TenutoError(f"{path} is missing, so erased people could come back: copy it from a backup")
        _write(path, secrets.token_bytes(32))
    return path.read_bytes()


def read_list(path: Path) -> set[Entry]:
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    if not all(map(LINE.fullmatch, lines)):
        raise TenutoError(f"{path} is not a list of erased people, or is damaged: use a copy of .tenuto/{LIST}")
    return {(erasure, mark) for erasure, mark in map(str.split, lines)}


def add_to_list(path: Path, entries: Collection[Entry]) -> None:
    _write(path, "".join(f"{erasure} {mark}\n" for erasure, mark in sorted({*read_list(path), *entries})).encode())


def _spelled(source: str, name: str) -> str:
    return loosely(name) if source == TRAFFIC else name  # nobody vets traffic's spelling


def _write(path: Path, content: bytes) -> None:
    """In one step, and through to the disk."""
    new = path.with_name(f"{path.name}.new")
    with open(new, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    new.replace(path)
