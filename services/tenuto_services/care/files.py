"""A person in the workspace's own files: the corpus, what the pipeline made of it, caches, reports and logs."""

import hashlib
import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tenuto_core.addresses import RETAINED
from tenuto_core.prediction import MODELS
from tenuto_core.storage import Stored, on_disk, stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.heard import STAGE, read_corpus
from tenuto_features.corpus.store import RECORD, key_of
from tenuto_features.text.cache import EmbeddingCache
from tenuto_features.text.source import EncoderSource
from tenuto_services.care.versions import key_in
from tenuto_serving.job_files import HEARD, REQUEST

BEFORE_MOVE = "before-move"  # the stores as `move` found them
REPORTS = ("audit.json", "left_out.json")
SHORTEST = 3  # in free text, a shorter name is more likely to be something else
SEARCHED_FROM = 6  # characters of a name


@dataclass(frozen=True)
class Names:
    """What they are called, and the ids of their interviews, as words in a text."""

    each: Collection[str]
    erased: Erased

    def pattern(self, shortest: int) -> re.Pattern[str]:
        names = sorted((name for name in self.each if len(name) >= shortest), key=len, reverse=True)
        return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![^\W_])")

    @cached_property
    def _in_text(self) -> re.Pattern[str]:
        return self.pattern(SHORTEST)

    def out_of_text(self, text: str) -> str:
        return self._in_text.sub("[erased]", text)

    def out_of_report(self, content: bytes) -> bytes:
        """The audit's findings, or the keys that it left out, without those that concern them."""
        with suppress(ValueError, KeyError, TypeError):  # some other list
            items = json.loads(content)
            if (kept := [item for item in items if not self._concerns(item)]) != items:
                return json.dumps(kept, indent=1).encode() + b"\n"
        return content

    def _concerns(self, item: Any) -> bool:
        if isinstance(item, str):
            return self.erased.has("interview", item)
        keys = (key_of(item["source"], name) for name in item["ids"])
        return any(self.erased.has("interview", key) for key in keys) or bool(self._in_text.search(item["message"]))


def files_of(workspace: Workspace, erased: Erased) -> list[Path]:
    """The files and folders that are named for one of their interviews, with those of the corpus last."""
    made = [workspace.private(STAGE), *map(workspace.held_out, MODELS)]
    folders = [*made, *map(workspace.data, (STAGE, "embeddings", "acoustics", "raw"))]
    paths = (path for folder in folders for path in folder.glob("*"))
    return [path for path in paths if (key := key_in(path.name)) and erased.has("interview", key)]


def dvc_hashes(paths: Collection[Path]) -> Iterator[str]:
    """A `dvc add` that was killed leaves objects that no listing names."""
    for path in (each for top in paths for each in (top, *top.rglob("*")) if each.is_file()):
        with path.open("rb") as file:
            yield hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def mixed_files(workspace: Workspace) -> list[Path]:
    """Those that hold something of everyone in the corpus, and can be made again."""
    pages = (path for path in workspace.report("").rglob("*.htm*") if path.is_file())
    ours = [path for path in pages if b"Tenuto report</title>" in path.read_bytes()]
    return [*ours, *workspace.private("").glob("sweeps")]


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def clear_leavings(workspace: Workspace) -> None:
    """Logs may quote anything, and so may a killed command's scratch. A running service keeps writing to its log."""
    for folder in (*workspace.private("").glob("scratch-*"), workspace.private(BEFORE_MOVE)):
        delete(folder)
    for log in workspace.private("").glob("*.log"):
        log.write_bytes(b"")


def redact_reports(workspace: Workspace, names: Names) -> None:
    for path in filter(Path.exists, map(workspace.report, REPORTS)):
        if (rest := names.out_of_report(content := path.read_bytes())) != content:
            with workspace.scratch("erase") as scratch:
                (scratch / path.name).write_bytes(rest)
                (scratch / path.name).replace(path)  # it may be a link into DVC's cache


def trim_embeddings(workspace: Workspace) -> None:
    """To what the people who are left have said."""
    if (path := workspace.private("embeddings.db")).exists():
        said = {turn.text for record in read_corpus(workspace)[1] for turn in record.interview.turns}
        with closing(EmbeddingCache(path, EncoderSource("", "", (), "mean"))) as cache:
            cache.keep_only(said)
            cache.compact()


def mentions(workspace: Workspace, names: Names) -> list[Stored]:
    """Other people's inputs, and the request logs, in which one of these names stands."""
    retained, named = stored(workspace, RETAINED), names.pattern(SEARCHED_FROM)
    inputs = (retained / path for path in retained.written() if path.endswith((HEARD, REQUEST)))
    own = map(on_disk, (*workspace.data("raw").glob(f"*/{RECORD}"), *workspace.private("").glob("serve/**/*")))
    found = []
    for path in (*own, *inputs):
        with suppress(OSError):
            found += [path] if named.search(path.read_bytes().decode(errors="replace")) else []
    return found
