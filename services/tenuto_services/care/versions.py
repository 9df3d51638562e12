"""A person in DVC's objects: those of every version, in the cache and on each remote.

git names each version of a folder by the hash of its listing. So that the old versions can still be checked out, a
listing is rewritten without the person under the name that it had. DVC trusts a read-only object to match its name.
"""

import io
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tenuto_core import versioning
from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.store import RECORD, key_of

CACHE = "DVC's cache"
KEY = re.compile(r"(?:^|/)([0-9a-f]{24})(?=[./]|$)")  # an interview's, in the path of one of its files
Listing = list[dict[str, str]]  # each file's `relpath` and `md5`


@dataclass(frozen=True)
class Stored:
    """Whose an interview was, in some version."""

    source: str
    id: str
    person: str | None

    @property
    def key(self) -> str:
        return key_of(self.source, self.id)

    @property
    def name(self) -> str:
        return self.person or self.id

    @classmethod
    def parse(cls, content: bytes) -> Stored | None:
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(content)
            return cls(record["source"], record["interview"]["id"], record["labels"]["person"])
        return None


@dataclass
class Store:
    """The cache or a remote."""

    title: str
    odb: Any
    paths: dict[str, str]  # by object
    listings: dict[str, Listing] = field(default_factory=dict)  # of this workspace's versions
    foreign: list[Listing] = field(default_factory=list)  # those that another workspace or clone put there
    reports: dict[str, bytes] = field(default_factory=dict)  # JSON lists, such as the audit's findings

    def read(self, oid: str, size: int = -1) -> bytes:
        with self.odb.fs.open(self.paths[oid], "rb") as file:
            return bytes(file.read(size))

    def rewrite(self, oid: str, content: bytes) -> None:
        self.odb.fs.upload_fobj(io.BytesIO(content), self.paths[oid], size=len(content))
        self.odb.protect(self.paths[oid])


class Versions:
    """What the stores hold. `failures` has the cause for each that could not be read or changed."""

    def __init__(self, workspace: Workspace, repo: Any, remotes: bool) -> None:
        self.stores, self.failures = list[Store](), dict[str, str]()
        self.records: dict[str, Stored] = {}  # by object
        self._ours = versioning.hashes_ever(workspace)
        cache = _listed(CACHE, repo.cache.local)
        if Path(cache.odb.path).is_relative_to(workspace.root):  # or else other workspaces may share it
            self._ours.update(cache.paths)
        self._read(cache)
        for name in repo.config["remote"] if remotes else ():
            with self._trying(title := f"DVC remote {name}"):
                self._read(_listed(title, _remote(repo, name)))

    def listing(self, oid: str) -> Listing | None:
        return next((store.listings[oid] for store in self.stores if oid in store.listings), None)

    def objects_of(self, erased: Erased) -> set[str]:
        """Without any that is also someone else's file, byte for byte."""
        theirs = {oid for store in self.stores for oid in store.paths if erased.has("object", oid)}
        others = set[str]()
        for listing in (listing for store in self.stores for listing in store.listings.values()):
            kept = {entry["relpath"] for entry in self.without(listing, erased)}
            for entry in listing:
                (others if entry["relpath"] in kept else theirs).add(entry["md5"])
        return theirs - others

    def without(self, listing: Listing, erased: Erased) -> Listing:
        """An interview that was once given as theirs by mistake leaves only the versions that say so."""
        records = (entry for entry in listing if entry["relpath"].endswith(RECORD))
        mistaken = {key_in(entry["relpath"]) for entry in records if erased.has("object", entry["md5"])}
        keyed = ((key_in(entry["relpath"]), entry) for entry in listing)
        return [entry for key, entry in keyed if not (key and (key in mistaken or erased.has("interview", key)))]

    def remove(self, erased: Erased, redacted: Callable[[bytes], bytes]) -> None:
        """Records go after the reports that name them, so that a second attempt still knows the names."""
        theirs = self.objects_of(erased)
        for store in self.stores:
            with self._trying(store.title):
                for oid, content in store.reports.items():
                    if (rest := redacted(content)) != content:
                        store.rewrite(oid, rest)
                for oid, path in store.paths.items():
                    if oid in theirs or oid.endswith(".tmp"):  # half of a file, from a transfer that was killed
                        store.odb.fs.rm_file(path)
                for oid, listing in store.listings.items():
                    if (kept := self.without(listing, erased)) != listing:
                        store.rewrite(oid, json.dumps(kept, sort_keys=True).encode())

    def _read(self, store: Store) -> None:
        for oid in (oid for oid in store.paths if oid.endswith(".dir")):
            if oid in self._ours:
                store.listings[oid] = json.loads(store.read(oid))
            else:
                store.foreign.append(json.loads(store.read(oid)))
        listings = (listing for each in (*self.stores, store) for listing in each.listings.values())
        names = {entry["md5"]: entry["relpath"] for listing in listings for entry in listing}
        for oid in store.paths.keys() - store.listings.keys() - self.records.keys():
            alone = oid in self._ours and oid not in names  # a report, or what a killed `dvc add` left
            if names.get(oid, "").endswith(RECORD) or (alone and store.read(oid, 2) in (b'{"', b"[\n", b'["')):
                if record := Stored.parse(content := store.read(oid)):
                    self.records[oid] = record
                elif content.startswith(b"["):
                    store.reports[oid] = content
        self.stores.append(store)

    @contextmanager
    def _trying(self, title: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each kind of remote has errors of its own
            self.failures[title] = " ".join(str(error).split()) or type(error).__name__


@contextmanager
def opened(workspace: Workspace) -> Iterator[Any]:
    """DVC's view of the workspace, locked against `dvc` commands."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(workspace.root)) as repo, repo.lock:
            yield repo
    except DvcException as error:
        raise TenutoError(f"DVC: {error}") from None


def clear_site_cache(workspace: Workspace) -> None:
    """DVC keeps the listings that it has read in an index outside the workspace, which it makes again."""
    with opened(workspace) as repo:
        folder = repo.site_cache_dir
    shutil.rmtree(folder, ignore_errors=True)


def key_in(path: str) -> str | None:
    return found[1] if (found := KEY.search(path)) else None


def _remote(repo: Any, name: str) -> Any:
    remote = repo.cloud.get_remote(name)
    if remote.fs.version_aware:
        raise TenutoError("it keeps its own versions of each file: delete theirs with its provider's tools")
    if not remote.fs.exists(remote.path):
        raise TenutoError(f"{remote.path} is not there")
    return remote.odb


def _listed(title: str, odb: Any) -> Store:
    paths = odb.fs.find(odb.path) if odb.fs.exists(odb.path) else ()
    return Store(title, odb, {"".join(odb.fs.parts(path)[-2:]): path for path in paths})
