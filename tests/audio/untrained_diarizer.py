"""Write a real pyannote pipeline with no gated weights, to the folder given. Run it in WhisperX's environment.

It has WhisperX's own segmentation model and an untrained embedding, so it finds speech, but not whose it is.
"""

import json
import sys
from pathlib import Path

import lightning
import numpy as np
import pyannote.audio
import torch
import whisperx
from pyannote.audio.core.task import Problem, Resolution, Specifications
from pyannote.audio.models.embedding import XVectorSincNet

folder = Path(sys.argv[1])
torch.manual_seed(0)
embedding = XVectorSincNet(dimension=8)
embedding.specifications = Specifications(Problem.REPRESENTATION, Resolution.CHUNK, duration=5.0)
checkpoint = {
    "state_dict": embedding.state_dict(),
    "hyper_parameters": dict(embedding.hparams),
    "pytorch-lightning_version": lightning.__version__,
}
embedding.on_save_checkpoint(checkpoint)
torch.save(checkpoint, folder / "embedding.bin")
np.savez(folder / "xvec_transform.npz", mean1=np.zeros(8), mean2=np.zeros(8), lda=np.eye(8))
np.savez(folder / "plda.npz", mu=np.zeros(8), tr=np.eye(8), psi=np.ones(8))
models = {
    "segmentation": str(Path(whisperx.__file__).parent / "assets" / "pytorch_model.bin"),
    "embedding": str(folder / "embedding.bin"),
    "plda": str(folder),
    "clustering": "AgglomerativeClustering",
}
config = {
    "dependencies": {"pyannote.audio": pyannote.audio.__version__},
    "pipeline": {"name": "pyannote.audio.pipelines.SpeakerDiarization", "params": models},
    "params": {
        "segmentation": {"threshold": 0.5, "min_duration_off": 0.0},
        "clustering": {"method": "centroid", "min_cluster_size": 1, "threshold": 2.0},
    },
}
(folder / "config.yaml").write_text(json.dumps(config))
