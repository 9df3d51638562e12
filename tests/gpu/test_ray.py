import os
import subprocess
import sys

import numpy as np
from huggingface_hub.constants import HF_HOME

from hosted import PHRASES
from planted import configure, write, write_plain_corpus
from running import client, serving, tenuto

SHARING = """
import sys, numpy as np, torch
from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_training.severity.epochs import on_device
from tenuto_training.sweep import tracked

def fit(data, params, seed, report):
    import ray
    assert on_device(np.ones((1, 1)), np.array([1]))[0].is_cuda
    return {"share": np.array([ray.get_runtime_context().get_assigned_resources()["GPU"]])}

with process.owning_children(), tracked(Workspace.open(sys.argv[1]), "severity", "shares", {}, None, "") as sweep:
    [outcome] = sweep(fit, None, [{"name": "only"}], range(4))
assert [trial["share"].item() for trial in outcome.trials] == [0.25] * 4, outcome
"""


def test_each_trial_gets_a_quarter_of_a_card(workspace):
    subprocess.run([sys.executable, "-c", SHARING, workspace.root], check=True)


def test_a_model_is_embedded_trained_and_served_on_the_gpu_and_a_cpu_agrees(workspace, minilm, tmp_path):
    root, cache = configure(workspace, ray_from=1, c=[1.0]).root, tmp_path / "cache"
    env = os.environ | {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(cache)}
    tenuto("-C", root, "ingest", write_plain_corpus(tmp_path / "corpus", people=80), env=env)
    tenuto("-C", root, "train", env=env)
    tenuto("-C", root, "promote", "severity", env=env)
    key, texts = tenuto("-C", root, "keys", "create", "test", "--scope", "predict")["key"], PHRASES[::5]
    with serving("-C", root, "up", env=env) as up:
        served = client(up["api"], key).post("/v1/severity", json={"utterances": [{"text": t} for t in texts]}).json()
    assert not list(cache.glob("tenuto/encoder-*"))  # any process that fell back to the CPU would have made one

    said = write(tmp_path, {"said.csv": "\n".join(["text", *(f'"{text}"' for text in texts)])}) / "said.csv"
    [on_cpu] = tenuto("-C", root, "predict", "severity", said, env=env | {"CUDA_VISIBLE_DEVICES": ""})
    assert list(cache.glob("tenuto/encoder-*"))
    np.testing.assert_allclose(served["probabilities"], on_cpu["probabilities"], atol=5e-3)
