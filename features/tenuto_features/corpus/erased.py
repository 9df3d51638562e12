"""Who has been erased, as keyed hashes: they tell whether a name is among them, and only to whoever has the key."""

import hashlib
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace

from tenuto_core.addresses import ERASED_KEY, ERASED_LIST
from tenuto_core.errors import TenutoError
from tenuto_core.storage import Stored, stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.labels import Labels, loosely
from tenuto_features.corpus.sources import TRAFFIC, Corpus
from tenuto_features.corpus.store import Record, key_of, read_records

ANY_SOURCE = "*"
LINE = re.compile(r"([0-9a-f]{32}) ([0-9a-f]{32})")
Entry = tuple[str, str]  # the hash that names an erasure, and one of its marks


@dataclass(frozen=True)
class Erased:
    """Each mark stands for a person's name, an interview's key or a DVC object."""

    key: bytes
    marks: set[str]

    @classmethod
    def read(cls, workspace: Workspace) -> Erased:
        entries = read_list(list_of(workspace))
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

    def covers(self, record: Record) -> bool:
        return self.has_person(record.source, record.name) or self.has("interview", record.key)


def holds_erased(workspace: Workspace) -> bool:
    """As a clone does when they were erased in another."""
    erased = Erased.read(workspace)
    return bool(erased.marks) and any(map(erased.covers, read_records(workspace.data("raw"))))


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
    """Made on first use. Hold the lock `retrain` if this may be that."""
    if not (path := stored(workspace, ERASED_KEY)).exists():
        if read_list(list_of(workspace)):
            raise TenutoError(f"{path} is missing, so erased people could come back: copy it from a backup")
        path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()


def list_of(workspace: Workspace) -> Stored:
    return stored(workspace, ERASED_LIST)


def read_list(path: Stored) -> set[Entry]:
    lines = path.read_bytes().decode(errors="replace").splitlines() if path.exists() else []
    if not all(map(LINE.fullmatch, lines)):
        raise TenutoError(f"{path} is not a list of erased people, or is damaged: use a copy of .tenuto/{ERASED_LIST}")
    return {(erasure, mark) for erasure, mark in map(str.split, lines)}


def add_to_list(path: Stored, entries: Collection[Entry]) -> None:
    path.write_bytes("".join(f"{erasure} {mark}\n" for erasure, mark in sorted({*read_list(path), *entries})).encode())


def _spelled(source: str, name: str) -> str:
    return loosely(name) if source == TRAFFIC else name  # nobody vets traffic's spelling
