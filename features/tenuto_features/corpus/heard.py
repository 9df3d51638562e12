"""The stored corpus with what the `transcripts` stage took from its audio. This is what is audited and trained on."""

import hashlib
import json
from dataclasses import astuple, replace

from tenuto_core.interview import Acoustics, Interview
from tenuto_core.workspace import Workspace
from tenuto_features.corpus import sources, store
from tenuto_features.corpus.recording import AUDIO, VOICE
from tenuto_features.corpus.sources import Source
from tenuto_features.corpus.store import Record

STAGE = "transcripts"


def fingerprint(record: Record) -> str:
    """Of all that the stage reads of an interview."""
    given = [record.hashes.get(AUDIO), list(map(astuple, record.interview.utterances))]
    return hashlib.sha256(json.dumps(given).encode()).hexdigest()


def read_corpus(workspace: Workspace) -> tuple[dict[str, Source], list[Record]]:
    """A source whose voices Tenuto measured has no others. What was heard of a since replaced interview is not used."""
    terms, records = sources.read_sources(raw := workspace.data("raw")), []
    for record in store.read_records(raw):
        records.append(_with_heard(record, heard) if (heard := _heard(workspace, record)) else record)
    extractors = {record.source: record.extractor for record in records if record.extractor}
    terms |= {name: replace(terms[name], extractor=extractor) for name, extractor in extractors.items()}
    return terms, [replace(r, channels=()) if r.source in extractors and not r.extractor else r for r in records]


def read_voice(workspace: Workspace, record: Record) -> Acoustics:
    """Of a record that has channels."""
    heard = _heard(workspace, record) if record.extractor else None
    return (heard and heard.acoustics) or Acoustics(record.channels, store.read_rows(workspace.data("raw"), record))


def _heard(workspace: Workspace, record: Record) -> Interview | None:
    if not (path := workspace.data(STAGE) / f"{record.key}.json").exists():
        return None
    stored = json.loads(path.read_bytes())
    return Interview.from_json(stored, record.id) if record.heard or stored["of"] == fingerprint(record) else None


def _with_heard(record: Record, heard: Interview) -> Record:
    given = record.interview.utterances
    speakers = record.speakers if given else 1  # audio is never heard without knowing whose it is
    record = replace(record, interview=replace(heard, acoustics=None), speakers=speakers, heard=True)
    if voice := heard.acoustics:
        hashes = record.hashes | {VOICE: hashlib.sha256(voice.rows.tobytes()).hexdigest()}
        channels = voice.channels if len(voice.rows) else ()
        return replace(record, channels=channels, extractor=voice.extractor, hashes=hashes, unframed=0)
    return record if heard.turns or not given else replace(record, channels=())  # frames have nothing to be aligned to
