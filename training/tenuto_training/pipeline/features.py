"""The stages that turn the raw corpus into arrays: a file for each interview, so that one can be erased."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy

from tenuto_core.arrays import FloatArray
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.store import Record, read_recording, read_records
from tenuto_features.text.source import resolve
from tenuto_features.voice import channel_order

ABOUT = "about.json"
CHUNK = 200  # interviews embedded together


def embeddings(workspace: Workspace) -> None:
    folder = _make(workspace.data("embeddings"))
    records = [record for record in read_records(workspace.data("raw")) if record.interview.turns]
    if not records:
        (folder / ABOUT).write_text("{}")
        return
    from tenuto_features.text.backends import load_encoder

    progress(f"embeddings: loading {workspace.settings.encoder.name}")
    source = resolve(workspace.settings.encoder)
    encoder = load_encoder(source)
    for start in range(0, len(records), CHUNK):
        chunk = records[start : start + CHUNK]
        turns = [record.interview.turns for record in chunk]
        vectors = encoder.embed([turn.text for each in turns for turn in each])
        for record, rows in zip(chunk, np.split(vectors, np.cumsum(list(map(len, turns)))[:-1]), strict=True):
            _write_rows(folder, record, rows)
        progress(f"embeddings: {start + len(chunk)} of {len(records)} interviews")
    (folder / ABOUT).write_text(json.dumps(asdict(source)))


def acoustics(workspace: Workspace) -> None:
    folder, raw = _make(workspace.data("acoustics")), workspace.data("raw")
    records = [record for record in read_records(raw) if record.channels]
    channels = records[0].channels if records else ()
    if records:
        progress(f"acoustics: {len(records)} interviews, {len(channels)} channels")
    for record in records:
        if voice := read_recording(raw, record).aligned().acoustics:
            _write_rows(folder, record, voice.rows[:, channel_order(voice.channels, channels)])
    (folder / ABOUT).write_text(json.dumps({"channels": channels}))


def read_rows(folder: Path, record: Record) -> FloatArray:
    return safetensors.numpy.load_file(folder / f"{record.key}.safetensors")["rows"]


def _write_rows(folder: Path, record: Record, rows: FloatArray) -> None:
    safetensors.numpy.save_file({"rows": np.ascontiguousarray(rows)}, folder / f"{record.key}.safetensors")


def _make(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
