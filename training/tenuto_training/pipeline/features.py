"""The stages that turn the raw corpus into arrays: a file for each interview, so that one can be erased."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from tenuto_core.arrays import FloatArray
from tenuto_core.interview import Acoustics, Interview
from tenuto_core.parallel import Map, on_ray, on_threads
from tenuto_core.process import counted, progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.heard import read_voice
from tenuto_features.corpus.recording import VOICE, Recording
from tenuto_features.corpus.store import Record, read_recording
from tenuto_features.text.cache import EmbeddingCache
from tenuto_features.text.source import EncoderSource, resolve
from tenuto_training.pipeline.audit import records_for

ABOUT = "about.json"
CHUNK = 2_000  # texts embedded together
ENCODER_CORES = 4  # of each Ray worker


def embeddings(workspace: Workspace) -> None:
    folder = _make(workspace.data("embeddings"))
    said = {r.key: [turn.text for turn in r.interview.turns] for r in records_for(workspace, "severity")}
    if not (said := {key: texts for key, texts in said.items() if texts}):
        (folder / ABOUT).write_text("{}")
        return
    source = resolve(workspace.settings.encoder)
    with embedded(workspace, source, list(said.values())) as cache:
        for key, texts in said.items():
            save_file({"rows": cache.get(texts)}, folder / f"{key}.safetensors")
        cache.keep_only(set(chain(*said.values())))
    (folder / ABOUT).write_text(json.dumps(asdict(source)))


@contextmanager
def embedded(workspace: Workspace, source: EncoderSource, said: Sequence[Sequence[str]]) -> Iterator[EmbeddingCache]:
    """The cache, once it holds each of these interviews' texts."""
    with closing(EmbeddingCache(workspace.private("embeddings.db"), source)) as cache:
        lacking = [texts for texts in cache.lacking(said) if texts]
        progress(f"embeddings: {len(lacking)} of {len(said)} interviews have new text")
        texts, on_one_machine = list(chain(*lacking)), len(lacking) < workspace.settings.features.ray_from
        chunks = [texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK)]
        with nullcontext(map) if on_one_machine else on_ray(workspace, ENCODER_CORES, True) as run:
            vectors = run(partial(_embed, source, None if on_one_machine else ENCODER_CORES), chunks)
            for chunk, rows in zip(chunks, counted(vectors, len(chunks), "embeddings: batches"), strict=True):
                cache.put(chunk, rows)
        yield cache


def acoustics(workspace: Workspace) -> None:
    folder = _make(workspace.data("acoustics"))
    records = [record for record in records_for(workspace, "risk") if record.channels]
    mapper: AbstractContextManager[Map] = nullcontext(on_threads)
    if len(records) >= workspace.settings.features.ray_from:
        mapper = on_ray(workspace)
    with mapper as run:
        aligned = counted(run(_align, map(partial(_read, workspace), records)), len(records), "acoustics: interviews")
        for record, tracks in zip(records, aligned, strict=True):
            channels = json.dumps({name: track.channels for name, track in tracks.items()})
            tensors = {name: np.ascontiguousarray(track.rows) for name, track in tracks.items()}
            save_file(tensors, folder / f"{record.key}.safetensors", {"channels": channels})


def read_embeddings(workspace: Workspace, record: Record) -> FloatArray:
    with safe_open(workspace.data("embeddings") / f"{record.key}.safetensors", "numpy") as file:
        return np.asarray(file.get_tensor("rows"))


def read_track(workspace: Workspace, key: str, track: str = VOICE) -> Acoustics | None:
    with safe_open(workspace.data("acoustics") / f"{key}.safetensors", "numpy") as file:
        channels = json.loads(file.metadata()["channels"]).get(track)
        return Acoustics(tuple(channels), file.get_tensor(track)) if channels else None


def _embed(source: EncoderSource, cores: int | None, texts: list[str]) -> FloatArray:
    from tenuto_features.text.backends import load_encoder

    return load_encoder(source, cores).embed(texts)


def _read(workspace: Workspace, record: Record) -> Recording:
    if record.extractor:  # its rows are stretches of speech, which no other track's match
        return Recording(Interview(record.id, acoustics=read_voice(workspace, record)))
    return read_recording(workspace.data("raw"), record)


def _align(recording: Recording) -> dict[str, Acoustics]:
    """From the frames again, so that training aligns them with the same code as serving."""
    interview = recording.aligned()
    return {name: track for name, track in {VOICE: interview.acoustics, **interview.tracks}.items() if track}


def _make(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
