"""A corpus as a reader finds it, and the named source that it becomes in a workspace."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tenuto_core.errors import InputError, TenutoError, listed
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.recording import Recording

SOURCES = "sources.json"
TRAFFIC = "traffic"  # the name and layout of the source that retraining fills
NAME = re.compile(r"\w[\w.-]{0,39}")


@dataclass(frozen=True)
class Source:
    layout: str  # `own`, `daic-woz`, `e-daic` or `traffic`, which is also its name unless the user gives another
    scale: str | None = None
    extractor: str | None = None
    licence: str | None = None

    def over(self, other: Source) -> Source:
        return Source(**asdict(other) | {key: value for key, value in asdict(self).items() if value})


@dataclass(frozen=True)
class Corpus:
    source: Source
    recordings: dict[str, Callable[[], Recording]]  # read a few at a time, since frames are large
    labels: dict[str, Labels] = field(default_factory=dict)
    faults: list[Finding] = field(default_factory=list)  # of the labels


def read_sources(raw: Path) -> dict[str, Source]:
    stored = json.loads((raw / SOURCES).read_bytes()) if (raw / SOURCES).exists() else {}
    return {name: Source(**terms) for name, terms in stored.items()}


def write_sources(folder: Path, sources: Mapping[str, Source]) -> None:
    (folder / SOURCES).write_text(json.dumps({name: asdict(sources[name]) for name in sorted(sources)}, indent=1))


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(f"{name[:60]!r} cannot name a source: use up to 40 letters, digits, `.`, `-` and `_`")


def chosen(sources: Mapping[str, Source], names: Sequence[str], model: str) -> set[str]:
    """The sources that a model's `sources` setting names. An empty one names them all. `traffic` may be yet to come."""
    if unknown := [name for name in names if name not in (*sources, TRAFFIC)]:
        raise TenutoError(f"params.yaml: {model}.sources: there is no {listed(unknown)}, only {listed(sources)}")
    return set(names or sources)
