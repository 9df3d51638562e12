"""Where people's data is known to lie outside the workspace, so that `erase` can say what it cannot reach."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tenuto_core.workspace import Workspace

NOTES = "outside.json"
Kind = Literal["corpus", "report", "backup", "workspace"]


@dataclass(frozen=True)
class Copy:
    kind: Kind
    path: str
    source: str = ""  # of a corpus


def known_copies(workspace: Workspace) -> list[Copy]:
    path = workspace.private(NOTES)
    return [Copy(**each) for each in json.loads(path.read_bytes())] if path.exists() else []


def note_copy(workspace: Workspace, kind: Kind, path: Path, source: str = "") -> None:
    with workspace.lock("outside", "the workspace is busy: try again", wait=30):
        write_copies(workspace, [*known_copies(workspace), Copy(kind, str(path.resolve()), source)])


def write_copies(workspace: Workspace, copies: Iterable[Copy]) -> None:
    (new := workspace.private(f"{NOTES}.new")).write_text(json.dumps(list(map(asdict, dict.fromkeys(copies)))))
    new.replace(workspace.private(NOTES))
