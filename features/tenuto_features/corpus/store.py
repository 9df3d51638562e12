"""The raw corpus in a workspace: a folder for each interview, with its label, under an opaque name."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.recording import AUDIO, VOICE, Recording
from tenuto_features.speech.audio import Audio
from tenuto_features.voice import Frames, count_unframed

RECORD = "record.json"
ROWS = "rows.safetensors"  # the voice by utterance; where there are frames, as they were aligned at ingest
FRAMES = ".frames.safetensors"  # after the track's name
SOUND = "audio.safetensors"


@dataclass(frozen=True)
class Record:
    """All of a stored interview but its measures, which are large."""

    source: str
    interview: Interview
    labels: Labels
    channels: tuple[str, ...] = ()  # of its voice, once aligned
    hashes: dict[str, str] = field(default_factory=dict)  # of each track, and of the audio
    unframed: int = 0  # of the participant's turns, in which its voice has no frames
    speakers: int = 0  # how many its transcript named
    corrections: tuple[str, ...] = ()
    faults: dict[str, str] = field(default_factory=dict)  # the code of an error in its latest `files` or `labels`
    excluded: bool = False
    heard: bool = False  # whether its words or voice are those that the pipeline took from its audio
    extractor: str | None = None  # if its voice is
    home: str | None = None  # the source that knew its person first, if another did

    @property
    def id(self) -> str:
        return self.interview.id

    @property
    def key(self) -> str:
        return key_of(self.source, self.id)

    @property
    def name(self) -> str:
        """Of its person."""
        return self.labels.person or self.id

    @property
    def person(self) -> str:
        """Unique across sources."""
        return json.dumps([self.home or self.source, self.name])

    @property
    def has_data(self) -> bool:
        return bool(self.channels or self.interview.turns or AUDIO in self.hashes)


def key_of(source: str, name: str) -> str:
    return hashlib.sha256(json.dumps([source, name]).encode()).hexdigest()[:24]


def write_recording(folder: Path, source: str, recording: Recording) -> Record:
    """Write its measures in a new folder, and give the record that describes them, with no labels."""
    aligned = recording.aligned()
    folder.mkdir()
    tracks = {**aligned.tracks, VOICE: aligned.acoustics}
    hashes = {
        track: hashlib.sha256(json.dumps(rows.channels).encode() + rows.rows.tobytes()).hexdigest()
        for track, rows in sorted(tracks.items())
        if rows and len(rows.rows)
    }
    for track, frames in recording.frames.items():
        tensors = {"times": frames.times, "values": frames.values}
        save_file(tensors, folder / f"{track}{FRAMES}", {"channels": json.dumps(frames.channels)})
    if recording.audio:
        hashes[AUDIO] = _write_audio(folder / SOUND, recording.audio)
    channels = aligned.acoustics.channels if aligned.acoustics and VOICE in hashes else ()
    if aligned.acoustics and channels:
        save_file({"rows": np.ascontiguousarray(aligned.acoustics.rows)}, folder / ROWS)
    unframed = count_unframed(recording.frames[VOICE], aligned.turns) if VOICE in recording.frames else 0
    words = Interview(aligned.id, aligned.utterances)
    return Record(source, words, Labels(), channels, hashes, unframed, recording.speakers, recording.corrections)


def _write_audio(path: Path, audio: Audio) -> str:
    turns = [[turn.speaker, turn.start, turn.end] for turn in audio.turns]
    save_file(dict(audio.tracks), path, {"whose": json.dumps([turns, audio.single_speaker])})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(folder: Path, record: Record) -> None:
    """In one step, so that an interruption leaves the old one or the new."""
    utterances = [[u.text, u.speaker, u.start, u.end] for u in record.interview.utterances]
    stored = {**vars(record), "interview": {"id": record.id, "utterances": utterances}, "labels": asdict(record.labels)}
    (folder / f"{RECORD}.new").write_text(json.dumps(stored, ensure_ascii=False), encoding="utf-8")
    (folder / f"{RECORD}.new").replace(folder / RECORD)


def read_records(raw: Path) -> list[Record]:
    """In the order of their keys, which does not depend on the order of ingestion."""
    records = []
    for path in sorted(raw.glob(f"*/{RECORD}")):
        stored = json.loads(path.read_bytes())
        utterances = tuple(Utterance(*utterance) for utterance in stored["interview"]["utterances"])
        stored |= {"interview": Interview(stored["interview"]["id"], utterances), "labels": Labels(**stored["labels"])}
        records.append(Record(**stored | {key: tuple(stored[key]) for key in ("channels", "corrections")}))
    return records


def read_rows(raw: Path, record: Record) -> FloatArray:
    """Of a record that has channels: (T, C)."""
    return load_file(raw / record.key / ROWS)["rows"]


def read_audio(raw: Path, record: Record) -> Audio | None:
    if AUDIO not in record.hashes:
        return None
    with safe_open(path := raw / record.key / SOUND, "numpy") as file:
        turns, single_speaker = json.loads(file.metadata()["whose"])
    return Audio(load_file(path), tuple(Utterance("", *turn) for turn in turns), single_speaker)


def read_recording(raw: Path, record: Record) -> Recording:
    """Without its audio."""
    frames, interview = {}, record.interview
    for path in sorted((raw / record.key).glob(f"*{FRAMES}")):
        with safe_open(path, "numpy") as file:
            channels, times = tuple(json.loads(file.metadata()["channels"])), file.get_tensor("times")
            frames[path.name.removesuffix(FRAMES)] = Frames(channels, times, file.get_tensor("values"))
    if record.channels and VOICE not in frames:
        interview = replace(interview, acoustics=Acoustics(record.channels, read_rows(raw, record)))
    return Recording(interview, frames, record.speakers, record.corrections)
