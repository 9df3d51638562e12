"""Adding a corpus to a workspace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tenuto_core import versioning
from tenuto_core.errors import InputError
from tenuto_core.outside import note_copy
from tenuto_core.workspace import Workspace
from tenuto_features.audit import audit
from tenuto_features.corpus import store
from tenuto_features.corpus.erased import Erased, without_erased
from tenuto_features.corpus.finding import SEVERITIES, Finding
from tenuto_features.corpus.labels import loosely
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import AUDIO
from tenuto_features.corpus.sources import SOURCES, TRAFFIC, Corpus, Source, check_name, read_sources, write_sources
from tenuto_features.corpus.staging import Staging
from tenuto_features.corpus.store import Record

DRAWN_SPLITS = ("train", "dev", "test", "train", "train")


@dataclass(frozen=True)
class Ingested:
    source: str
    interviews: int  # of this corpus, now in the workspace
    added: int
    changed: int
    kept: int  # of this source, that this corpus does not mention
    findings: list[Finding]
    with_audio: int = 0  # of this corpus's interviews


def ingest(
    workspace: Workspace, path: Path, reading: Reading, name: str | None = None, **terms: str | None
) -> Ingested:
    """Store and version a corpus as a source, and audit that. What the corpus leaves unsaid stays as stored.

    `terms` are the source's `scale`, `extractor` and `licence`, where the user states them.
    """
    audio: Literal["never", "also"] = "never" if reading.audio == "never" else "also"
    corpus = open_corpus(path, replace(reading, tracks=True, every_frame=True, audio=audio))
    check_name(name := corpus.source.layout if name is None else name)
    if not (corpus.recordings or corpus.labels or corpus.faults):
        raise InputError(f"{path} holds no interviews")
    if name == TRAFFIC:
        raise InputError(f"retraining fills the source {TRAFFIC}: give this corpus another with --source")
    if (ingested := add_corpus(workspace, corpus, name, **terms)).interviews:
        note_copy(workspace, "corpus", path, name)
    return ingested


def add_corpus(workspace: Workspace, corpus: Corpus, name: str, **terms: str | None) -> Ingested:
    raw, fallback = workspace.data("raw"), Source("", workspace.settings.scale.name)
    with workspace.lock("pipeline", versioning.BUSY), workspace.scratch("ingest") as scratch:
        versioning.require_raw_data_checked_out(workspace)
        sources = read_sources(raw)
        known = sources.get(name, corpus.source)
        if corpus.recordings and known.layout != corpus.source.layout:
            raise InputError(f"source {name} has the {known.layout} layout: give this corpus its own with --source")
        source = Source("", **terms).over(known).over(fallback)

        stored = store.read_records(raw)
        before = {record.id: record for record in stored if record.source == name}
        corpus, refused = without_erased(corpus, name, Erased.read(workspace))
        records, found = Staging(corpus, name, before, raw, scratch).run()
        found += refused
        if not any(record.has_data for record in records):  # most likely the wrong folder, or speakers not yet named
            found += [Finding("missing_data", "error", [], "no interview could be read, so nothing is stored")]
            return Ingested(name, 0, 0, 0, len(before), [replace(finding, source=name) for finding in found])
        others = [record for record in stored if record.source != name and TRAFFIC in (name, record.source)]
        records = _with_splits(_recognised(records, list(before.values()), others), list(before.values()))
        fresh = [record for record in records if record != before.get(record.id)]
        raw.mkdir(parents=True, exist_ok=True)
        write_sources(scratch, sources | {name: source})
        (scratch / SOURCES).replace(raw / SOURCES)
        for record in fresh:
            _move_in(record, scratch / record.key, raw / record.key)
        versioning.commit_raw_data(workspace, f"Ingest {len(fresh)} interviews")
        audited = audit(workspace, name)

    replaced = list(_replacements(fresh, before))
    if name in sources and source != known:
        replaced.append(Finding("replaced", "warning", [], "the source's scale, extractor or licence has changed"))
    had = {record.id for record in before.values() if record.has_data}
    have = {record.id for record in records if record.has_data}
    changed, kept = sum(len(finding.ids) for finding in replaced), len(had - {record.id for record in records})
    findings = _merged([*found, *replaced], audited, {record.id for record in records if record.excluded}, name)
    return Ingested(name, len(have), len(have - had), changed, kept, findings, sum(AUDIO in r.hashes for r in records))


def _recognised(records: Sequence[Record], stored: Sequence[Record], others: Sequence[Record]) -> list[Record]:
    """Traffic's people may be any source's. One who is new here, and known among `others`, brings their split."""
    here, elsewhere = {r.name: r.home for r in stored}, {loosely(r.name): r for r in others}
    given = {record.name for record in records if record.labels.split}

    def recognised(record: Record) -> Record:
        if record.name in here or not (known := elsewhere.get(loosely(record.name))):
            return replace(record, home=here.get(record.name))
        labels = record.labels if record.name in given else replace(record.labels, split=known.labels.split)
        return replace(record, home=known.home or known.source, labels=labels)

    return list(map(recognised, records))


def _with_splits(records: Sequence[Record], stored: Sequence[Record]) -> list[Record]:
    """Where no split is given, a person keeps the one they have. New people are dealt out in order of their label."""

    def who(record: Record) -> str:
        return loosely(record.name) if record.source == TRAFFIC else record.person  # nobody vets its spelling

    splits = {who(record): record.labels.split for record in (*stored, *records) if record.labels.split}
    for record in sorted(records, key=lambda r: (r.labels.score or 0, r.labels.label or 0, r.key)):
        splits.setdefault(who(record), DRAWN_SPLITS[len(splits) % len(DRAWN_SPLITS)])
    return [replace(r, labels=replace(r.labels, split=r.labels.split or splits[who(r)])) for r in records]


def _move_in(record: Record, staged: Path, stored: Path) -> None:
    if not staged.exists() and stored.exists():  # its files are as they were
        store.write_record(stored, record)
        return
    staged.mkdir(exist_ok=True)
    store.write_record(staged, record)
    if stored.exists():
        stored.rename(f"{staged}.old")
    staged.rename(stored)


def _replacements(fresh: Sequence[Record], before: dict[str, Record]) -> Iterator[Finding]:
    def parts(record: Record) -> dict[str, object]:
        return {"transcript": record.interview, **record.hashes, **vars(record.labels)}

    changes = defaultdict(list)
    for record in fresh:
        if record.id in before and before[record.id].has_data:
            old, new = parts(before[record.id]), parts(record)
            changes[", ".join(part for part in old | new if old.get(part) != new.get(part))].append(record.id)
    for what, ids in changes.items():
        if what:
            yield Finding("replaced", "warning", ids, f"changed: {what}; git and DVC keep the earlier version")


def _merged(found: list[Finding], audited: list[Finding], excluded: set[str], source: str) -> list[Finding]:
    """Reading gives an error's cause, and the audit only recalls that there was one."""
    told = {(finding.code, name) for finding in found if finding.severity == "error" for name in finding.ids}
    findings = [
        replace(f, source=source, severity="note" if f.ids and excluded.issuperset(f.ids) else f.severity)
        for f in found
    ]
    for finding in audited:
        ids = [name for name in finding.ids if (finding.code, name) not in told]
        if ids or not finding.ids:
            findings.append(replace(finding, ids=ids))
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
