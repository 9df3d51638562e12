"""Adding a corpus to a workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenuto_core import versioning
from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.process import progress
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_features.corpus import store
from tenuto_features.corpus.audit import audit
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.recording import Corpus, Finding, Labels, Reading, Recording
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
    """Store and version each interview that no `error` finding names. What a corpus leaves unsaid stays as stored."""
    scale, raw = workspace.settings.scale, workspace.data("raw")
    if path.is_file():
        raise InputError(f"{path} is a file: give the corpus's folder, which holds the labels too")
    corpus = open_corpus(path, reading)
    source = source or corpus.source
    if corpus.scale not in (None, scale.name):
        raise InputError(f"{path} is scored on {corpus.scale}, this workspace on {scale.name}: use another workspace")
    if not corpus.recordings and not corpus.labels:
        raise InputError(f"{path} holds no interviews")

    with workspace.lock("pipeline", versioning.BUSY), workspace.scratch("ingest") as scratch:
        versioning.require_raw_data_checked_out(workspace)
        before = {record.key: record for record in store.read_records(raw)}
        records, findings = _stage(corpus, source, before, raw, scratch)
        accepted, audited = _audited(_with_splits(records, list(before.values())), before, scale)
        findings += audited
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


def _stage(
    corpus: Corpus, source: str, stored: Mapping[str, Record], raw: Path, scratch: Path
) -> tuple[list[Record], list[Finding]]:
    """Read each interview, and put its voice aside so that only one is in memory."""
    names = list(dict.fromkeys([*corpus.recordings, *corpus.labels]))
    progress(f"reading {len(names)} interviews")
    records, unreadable, empty, gaps = [], dict[str, list[str]](), [], []
    for name in names:
        try:
            recording = corpus.recordings[name]() if name in corpus.recordings else Recording(Interview(name))
            labels = corpus.labels.get(name, Labels())
            if earlier := stored.get(store.key_of(source, name)):
                recording, labels = recording.over(store.read_recording(raw, earlier)), labels.over(earlier.labels)
            interview = recording.aligned()
        except InputError as error:
            unreadable.setdefault(str(error), []).append(name)
            continue
        record = store.make_record(source, interview, labels)
        if not record.channels and not interview.turns:
            empty.append(name)
            continue
        if recording.frames and any((turn.start or 0) > recording.frames.times[-1] for turn in interview.turns):
            gaps.append(name)
        (scratch / record.key).mkdir()
        store.write_voice(scratch / record.key, recording)
        records.append(record)
    found = [
        *(Finding("unreadable", "error", ids, cause) for cause, ids in unreadable.items()),
        Finding("missing_data", "warning", empty, "no words or voice of the participant; left out"),
        Finding("bad_times", "warning", gaps, "utterances start after the last frame, and have no voice values"),
    ]
    return records, [*corpus.findings, *(finding for finding in found if finding.ids)]


def _audited(records: list[Record], stored: Mapping[str, Record], scale: Scale) -> tuple[list[Record], list[Finding]]:
    """A refused correction leaves its stored version in place, so the rest are checked again, against that."""
    errors: list[Finding] = []
    while True:
        incoming = {record.key for record in records}
        findings = audit(records, [record for key, record in stored.items() if key not in incoming], scale)
        if not (new := [finding for finding in findings if finding.severity == "error"]):
            return records, errors + findings
        errors += new
        refused = {name for finding in new for name in finding.ids}
        records = [record for record in records if record.interview.id not in refused]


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
