"""Where the encoder runs: torch on a GPU, and OpenVINO on a CPU."""

import hashlib
import os
import sys
import tempfile
import threading
import warnings
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import TenutoError
from tenuto_core.hashing import folder_hash
from tenuto_features.text.encoder import Batch, Encoder
from tenuto_features.text.source import EncoderSource

CPU_BATCH_TOKENS = 512  # small enough to stay in a core's cache
GPU_BATCH_TOKENS = 16_384
MAX_STREAMS = 4
PROBES = ["Fine.", "I have not been sleeping well, and most days I would rather stay at home."]


class Pooled(torch.nn.Module):
    """A sentence transformer as a plain function of tokens, which can be traced."""

    def __init__(self, model: torch.nn.Module, first_token: bool) -> None:
        super().__init__()
        self.model, self.first_token = model, first_token

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        outputs = self.model({"input_ids": ids, "attention_mask": mask})
        return outputs["token_embeddings"][:, 0] if self.first_token else outputs["sentence_embedding"]


@lru_cache(maxsize=2)
def load_encoder(source: EncoderSource, cores: int | None = None) -> Encoder:
    return torch_encoder(source, "cuda") if torch.cuda.is_available() else openvino_encoder(source, cores)


def torch_encoder(source: EncoderSource, device: str) -> Encoder:
    network, tokenizer = _original(source, device)

    def run(batches: list[Batch]) -> list[FloatArray]:
        with torch.inference_mode():
            outputs = [network(*(torch.from_numpy(part).to(device) for part in batch)) for batch in batches]
        return [output.float().cpu().numpy() for output in outputs]

    return Encoder(tokenizer, run, GPU_BATCH_TOKENS, unit=source.pooling != "cls")


def openvino_encoder(source: EncoderSource, cores: int | None = None) -> Encoder:
    """Batches run side by side, in bf16 where the CPU has it. The conversion is done once for each revision."""
    key = hashlib.sha256(f"{source.identity} {version('openvino')} {version('torch')}".encode()).hexdigest()[:16]
    folder = user_cache_path("tenuto", ensure_exists=True) / f"encoder-{key}"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            _convert(source, folder)

    openvino = _import_openvino()
    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": min(MAX_STREAMS, os.cpu_count() or 1),
        "INFERENCE_NUM_THREADS": min(cores or 0, os.cpu_count() or 1),  # 0 takes every core
        "ENABLE_CPU_PINNING": False,
    }
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(folder / "model.xml", "CPU", options))
    queue.set_callback(lambda request, results: results.append(request.get_output_tensor().data.copy()))
    lock = threading.Lock()

    def run(batches: list[Batch]) -> list[FloatArray]:
        results: list[list[FloatArray]] = [[] for _ in batches]
        with lock:
            for batch, result in zip(batches, results, strict=True):
                queue.start_async(list(batch), result)
            queue.wait_all()
        return [vectors for [vectors] in results]

    return Encoder(
        Tokenizer.from_file(str(folder / "tokenizer.json")), run, CPU_BATCH_TOKENS, unit=source.pooling != "cls"
    )


def _convert(source: EncoderSource, folder: Path) -> None:
    openvino = _import_openvino()
    network, tokenizer = _original(source, "cpu")
    padded = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])  # an example with no padding would trace the mask away
    any_size = (torch.export.Dim.DYNAMIC, torch.export.Dim.DYNAMIC)
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        exported = torch.export.export(network, (torch.ones_like(padded), padded), dynamic_shapes=(any_size, any_size))
        model = openvino.convert_model(exported)
        openvino.save_model(model, Path(scratch, "new", "model.xml"), compress_to_fp16=False)
        tokenizer.save(str(Path(scratch, "new", "tokenizer.json")))
        Path(scratch, "new").rename(folder)


def _original(source: EncoderSource, device: str) -> tuple[Pooled, Tokenizer]:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if Path(source.name).is_dir() and folder_hash(Path(source.name)) != source.revision:
        raise TenutoError(f"the encoder in {source.name} has changed since training: put the original back")
    try:
        model = SentenceTransformer(source.name, revision=source.revision, device=device).float()
    except (OSError, ValueError) as error:
        raise TenutoError(f"cannot load the encoder {source.name}: {' '.join(str(error).split())}") from None
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length or 512)
    network = Pooled(model, first_token=False).eval()

    for probe in PROBES:  # an encoder that needs a prompt, say, would otherwise be misused without a sign
        ids = torch.tensor([tokenizer.encode(probe).ids], device=device)
        ours = network(ids, torch.ones_like(ids))[0].detach().float().cpu().numpy()
        if not np.allclose(ours, model.encode(probe), atol=1e-2):
            raise TenutoError(f"the encoder {source.name} prepares text in a way that Tenuto cannot: choose another")
    return Pooled(model, first_token=source.pooling == "cls").eval(), tokenizer


def _import_openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # the only way to stop it reporting on import
    import openvino

    return openvino
