"""WhisperX behind a pipe. This script runs in WhisperX's own environment, which cannot import Tenuto.

A request is a line of JSON and then its samples, as 16 kHz float32. A reply is a line of JSON. Its imports are late,
so that it reads the first request, and fails on a bad model, without waiting for torch.
"""

import json
import logging
import os
import shutil
import sys
import traceback
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

RATE = 16_000
CHUNK_SECONDS = 30
BATCH = 8
MODEL_FILES = ["*.json", "*.txt", "model.bin", "model.safetensors", "model-*.safetensors"]

Samples = NDArray[np.float32]
Json = dict[str, Any]


class UnavailableError(Exception):
    """A model that cannot be had. The message is for users."""


def transcribe(samples: Samples, model: str, language: str | None, aligners: dict[str, str]) -> Json:
    """Chunks of up to 30 s, with the aligner's `fit`, and `marks`: pairs of a place in the text and its time.

    WhisperX judges the language by the first 30 s, even if they are silent. Here it is judged by the first batch of
    speech, and WhisperX is handed back the voice detection and the encoding that this took.
    """
    import torch

    pipeline = _whisper(model)
    whisper, detector, limits = pipeline.model, pipeline.vad_model, pipeline._vad_params
    if language and language not in whisper.supported_languages:
        raise UnavailableError(f"{model} does not know the language `{language}`: correct transcriber.language")
    scores = detector({"waveform": detector.preprocess_audio(samples), "sample_rate": RATE})
    if not (voiced := detector.merge_chunks(scores, CHUNK_SECONDS, limits["vad_onset"], limits["vad_offset"])):
        return {"language": None, "chunks": []}
    first = [samples[int(chunk["start"] * RATE) : int(chunk["end"] * RATE)] for chunk in voiced[:BATCH]]
    encoded = [whisper.encode(torch.stack([pipeline.preprocess({"inputs": sound})["inputs"] for sound in first]))]
    language = language or _language(whisper.model, encoded[0], list(map(len, first)))
    encode = whisper.encode
    with (
        patch.object(detector, "vad_pipeline", lambda _: scores),
        patch.object(whisper, "encode", lambda features: encoded.pop() if encoded else encode(features)),
    ):
        chunks = pipeline.transcribe(samples, batch_size=BATCH, language=language)["segments"]
    aligner = _aligner(aligners[language], language) if language in aligners else None
    return {"language": language, "chunks": [chunk | _alignment(chunk, samples, aligner) for chunk in chunks]}


def _language(model: Any, encoded: Any, lengths: list[int]) -> str:
    if not model.is_multilingual:
        return "en"
    votes = defaultdict[str, float](float)
    for ranking, length in zip(model.detect_language(encoded), lengths, strict=True):
        for token, probability in ranking:
            votes[token.strip("<|>")] += probability * length
    return max(votes, key=votes.__getitem__)


def _alignment(chunk: Json, samples: Samples, aligner: Any) -> Json:
    import torch
    import whisperx

    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        words = whisperx.align([chunk], *aligner, samples, _device())["word_segments"] if aligner else []
    marks, at, fits = [], 0, [word["score"] for word in words if "score" in word]
    for word in words:
        if "start" in word and "end" in word and (found := chunk["text"].find(word["word"], at)) >= 0:
            at = found + len(word["word"])
            marks += [(found, word["start"]), (at, word["end"])]
    return {"marks": marks, "fit": sum(fits) / len(fits) if fits else None}


def load(_: Samples, model: str, aligners: dict[str, str]) -> Json:
    _whisper(model)
    for language, name in aligners.items():
        _aligner(name, language)
    return {}


def diarize(samples: Samples, model: str) -> Json:
    turns = _diarizer(model)(samples)
    return {"turns": turns[["speaker", "start", "end"]].to_numpy().tolist()}


@cache
def _whisper(name: str) -> Any:
    folder = _converted(name)
    import whisperx

    precision = "int8" if _device() == "cpu" else "auto"
    return whisperx.load_model(str(folder), _device(), compute_type=precision, threads=_threads())


def _converted(name: str) -> Path:
    """The model in CTranslate2's format, to which one in the format of transformers is converted once."""
    if ((source := _fetched(name)) / "model.bin").exists():
        return source
    version = source.name if source != Path(name) else max(path.stat().st_mtime_ns for path in source.iterdir())
    folder = Path(sys.prefix) / "models" / f"{Path(name).name}-{version}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            from ctranslate2.converters import TransformersConverter

            shutil.rmtree(partial := f"{folder}.partial", ignore_errors=True)
            try:
                converter = TransformersConverter(
                    str(source),
                    copy_files=["tokenizer.json", "preprocessor_config.json"],
                    load_as_float16=True,
                    low_cpu_mem_usage=True,
                )
                converter.convert(partial, quantization="float16")
            except (OSError, ValueError) as error:
                raise UnavailableError(f"{name} is not a Whisper model ({error}): correct transcriber.model") from None
            Path(partial).rename(folder)
    return folder


@cache
def _aligner(name: str, language: str) -> Any:
    from nltk.tokenize import PunktSentenceTokenizer
    from whisperx import alignment

    alignment.nltk_load = lambda _: PunktSentenceTokenizer()  # or it downloads one, and only words are wanted
    try:
        return alignment.load_align_model(language, _device(), name)
    except ValueError:
        raise UnavailableError(
            f"cannot load the aligner {name}: check transcriber.aligners, and the connection"
        ) from None


@cache
def _diarizer(name: str) -> Any:
    from whisperx.diarize import DiarizationPipeline

    try:
        return DiarizationPipeline(name, device=_device())
    except (OSError, ValueError, AttributeError) as error:
        raise UnavailableError(
            f"cannot load {name} ({type(error).__name__}): accept its terms on Hugging Face and set HF_TOKEN, "
            "or say whose speech it is in another way"
        ) from None


def _fetched(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=MODEL_FILES))
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"cannot fetch {name} ({type(error).__name__}): check its name, which is OWNER/NAME or a folder, "
            "and the connection"
        ) from None


def _device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _threads() -> int:
    import torch

    return torch.get_num_threads()


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the libraries print
    logging.disable(logging.WARNING)  # WhisperX's warnings quote what was said
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        sys.stdin.buffer.readinto((samples := np.empty(request["samples"], np.float32)).data)  # type: ignore[union-attr]
        try:
            reply = globals()[request["task"]](samples, **request["arguments"])
        except UnavailableError as error:
            traceback.print_exc()
            reply = {"unavailable": str(error)}
        replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    main()
