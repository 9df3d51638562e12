"""The raw corpus in a workspace: a folder for each interview, with its label, under an opaque name."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_features.corpus.recording import Labels, Recording
from tenuto_features.voice import Frames

RECORD = "record.json"
ACOUSTICS = "acoustics.parquet"
FRAMES = "frames.parquet"
TIME = "time"


@dataclass(frozen=True)
class Record:
    """All of a stored interview but its voice, which is large."""

    source: str
    interview: Interview
    labels: Labels
    channels: tuple[str, ...]  # of its acoustics, once aligned
    voice_hash: str | None

    @property
    def key(self) -> str:
        return key_of(self.source, self.interview.id)

    @property
    def person(self) -> str:
        """Unique across sources."""
        return json.dumps([self.source, self.labels.person or self.interview.id])


def key_of(source: str, name: str) -> str:
    return hashlib.sha256(json.dumps([source, name]).encode()).hexdigest()[:24]


def make_record(source: str, aligned: Interview, labels: Labels) -> Record:
    text, voice = Interview(aligned.id, aligned.utterances), aligned.acoustics
    if voice is None or not len(voice.rows):
        return Record(source, text, labels, (), None)
    return Record(source, text, labels, voice.channels, hashlib.sha256(voice.rows.tobytes()).hexdigest())


def write_record(folder: Path, record: Record) -> None:
    (folder / RECORD).write_text(json.dumps(asdict(record), ensure_ascii=False), encoding="utf-8")


def write_voice(folder: Path, recording: Recording) -> None:
    if frames := recording.frames:
        table = pl.DataFrame(frames.values, schema=frames.channels, orient="row")
        table.insert_column(0, pl.Series(TIME, frames.times)).write_parquet(folder / FRAMES)
    elif acoustics := recording.interview.acoustics:
        pl.DataFrame(acoustics.rows, schema=acoustics.channels, orient="row").write_parquet(folder / ACOUSTICS)


def read_records(raw: Path) -> list[Record]:
    """In the order of their keys, which does not depend on the order of ingestion."""
    records = []
    for path in sorted(raw.glob(f"*/{RECORD}")):
        stored = json.loads(path.read_bytes())
        utterances = tuple(Utterance(**utterance) for utterance in stored["interview"]["utterances"])
        interview, labels = Interview(stored["interview"]["id"], utterances), Labels(**stored["labels"])
        records.append(Record(stored["source"], interview, labels, tuple(stored["channels"]), stored["voice_hash"]))
    return records


def read_recording(raw: Path, record: Record) -> Recording:
    folder = raw / record.key
    if (folder / FRAMES).exists():
        table = pl.read_parquet(folder / FRAMES, glob=False)
        times = table.drop_in_place(TIME).to_numpy()
        return Recording(record.interview, Frames(tuple(table.columns), times, table.to_numpy(order="c")))
    if record.channels:
        rows = pl.read_parquet(folder / ACOUSTICS, glob=False).to_numpy()
        return Recording(replace(record.interview, acoustics=Acoustics(record.channels, rows)))
    return Recording(record.interview)
