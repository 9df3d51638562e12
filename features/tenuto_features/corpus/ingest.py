"""Adding a corpus to a workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenuto_core import versioning
from tenuto_core.errors import InputError
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus import store
from tenuto_features.corpus.audit import audit
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.recording import Corpus, Finding, Labels, Reading
from tenuto_features.corpus.store import Record

DRAWN_SPLITS = ("train", "dev", "test", "train", "train")


@dataclass(frozen=True)
class Ingested:
    source: str
    interviews: int  # of this corpus, now in the workspace
    added: int
    changed: int
    findings: list[Finding]


def ingest(workspace: Workspace, path: Path, reading: Reading, source: str | None = None) -> Ingested:
    """Store and version each interview that no `error` finding names. Nothing stored is ever dropped."""
    scale, raw = workspace.settings.scale, workspace.data("raw")
    if path.is_file():
        raise InputError(f"{path} is a file: give the corpus's folder, which holds the labels too")
    corpus = open_corpus(path, reading)
    source = source or corpus.source
    if corpus.scale not in (None, scale.name):
        raise InputError(f"{path} is scored on {corpus.scale}, this workspace on {scale.name}: use another workspace")
    if not corpus.recordings:
        raise InputError(f"{path} holds no interviews")

    with workspace.lock("pipeline", versioning.BUSY), workspace.scratch("ingest") as scratch:
        versioning.require_raw_data_checked_out(workspace)
        before = {record.key: record for record in store.read_records(raw)}
        records, findings = _stage(corpus, source, scratch)
        records = _with_splits(records, list(before.values()))
        incoming = {record.key for record in records}
        findings += audit(records, [record for key, record in before.items() if key not in incoming], scale)
        refused = {name for finding in findings if finding.severity == "error" for name in finding.ids}
        accepted = [record for record in records if record.interview.id not in refused]
        fresh = [record for record in accepted if record != before.get(record.key)]
        changed = [record.interview.id for record in fresh if record.key in before]

        for record in fresh:
            _move_in(record, scratch / record.key, raw)
        if accepted:
            progress("versioning the corpus with DVC")
            versioning.dvc(workspace, "add", "data/raw")
            versioning.commit(workspace, f"Ingest {len(fresh)} interviews")
    if changed:
        findings.append(Finding("replaced", "warning", changed, "replaced; git and DVC keep the earlier version"))
    return Ingested(source, len(accepted), len(fresh) - len(changed), len(changed), findings)


def _stage(corpus: Corpus, source: str, scratch: Path) -> tuple[list[Record], list[Finding]]:
    """Read each interview, and put its voice aside so that only one is in memory."""
    progress(f"reading {len(corpus.recordings)} interviews")
    records, unreadable = [], dict[str, list[str]]()
    empty = [name for name in corpus.labels if name not in corpus.recordings]
    for name, read in corpus.recordings.items():
        try:
            recording = read()
            record = store.make_record(source, recording, corpus.labels.get(name, Labels(name)))
        except InputError as error:
            unreadable.setdefault(str(error), []).append(name)
            continue
        if record.channels or record.interview.turns:
            (scratch / record.key).mkdir()
            store.write_voice(scratch / record.key, recording)
            records.append(record)
        else:
            empty.append(name)
    findings = [*corpus.findings, *(Finding("unreadable", "error", ids, cause) for cause, ids in unreadable.items())]
    if empty:
        findings.append(Finding("missing_data", "warning", empty, "no words or voice of the participant; left out"))
    return records, findings


def _with_splits(records: Sequence[Record], stored: Sequence[Record]) -> list[Record]:
    """Where no split is given, a person keeps the one they have. New people are dealt out in order of their label."""
    splits = {record.person: record.labels.split for record in (*stored, *records) if record.labels.split}
    for record in sorted(records, key=lambda r: (r.labels.score or 0, r.labels.label or 0, r.key)):
        splits.setdefault(record.person, DRAWN_SPLITS[len(splits) % len(DRAWN_SPLITS)])
    return [replace(r, labels=replace(r.labels, split=r.labels.split or splits[r.person])) for r in records]


def _move_in(record: Record, staged: Path, raw: Path) -> None:
    store.write_record(staged, record)
    raw.mkdir(parents=True, exist_ok=True)
    if (raw / record.key).exists():
        (raw / record.key).rename(f"{staged}.old")
    staged.rename(raw / record.key)
