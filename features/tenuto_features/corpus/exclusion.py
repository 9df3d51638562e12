"""Leaving stored interviews out of the audit and of training. The mark is in each one's record, and so not in git."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tenuto_core import versioning
from tenuto_core.errors import InputError, listed
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.store import read_records, write_record


def exclude(workspace: Workspace, ids: Sequence[str], source: str | None, undo: bool) -> list[dict[str, str]]:
    """Exclude these, or take them back, and list all that are then excluded."""
    raw = workspace.data("raw")
    with workspace.lock("pipeline", versioning.BUSY):
        versioning.require_raw_data_checked_out(workspace)
        records, holders = {record.key: record for record in read_records(raw)}, defaultdict(list)
        for record in records.values():
            if source in (None, record.source):
                holders[record.id].append(record)
        if unknown := [name for name in ids if not holders[name]]:
            raise InputError(f"{f'source {source}' if source else 'the workspace'} has no interview {listed(unknown)}")
        if shared := next((name for name in ids if len(holders[name]) > 1), None):
            raise InputError(f"{shared} is in {listed(r.source for r in holders[shared])}: say which, with --source")
        for [record] in (holders[name] for name in ids):
            records[record.key] = replace(record, excluded=not undo)
            write_record(raw / record.key, records[record.key])
        if ids:
            versioning.commit_raw_data(workspace, f"{'Take back' if undo else 'Exclude'} {len(set(ids))} interviews")
    return [{"source": s, "id": name} for s, name in sorted((r.source, r.id) for r in records.values() if r.excluded)]
