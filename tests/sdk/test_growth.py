"""The feature stages, as a corpus grows."""

import re
import shutil
import subprocess

import numpy as np
from safetensors.numpy import load_file

from planted import configure, write, write_plain_corpus
from running import TENUTO, tenuto


def stage(workspace, name):
    """Its progress, and each interview's arrays."""
    shutil.rmtree(workspace.data(name), ignore_errors=True)
    done = subprocess.run([*TENUTO, "-C", workspace.root, "stage", name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr, {path.name: load_file(path) for path in workspace.data(name).glob("*.safetensors")}


def add(workspace, folder, ids):
    rows = "".join(f"{i},This is what number {i} had to say.\n{i},Thank you.\n" for i in ids)
    tenuto("-C", workspace.root, "ingest", write(folder / "corpus", {"utterances.csv": "id,text\n" + rows}))
    stage(workspace, "audit")


def test_adding_ten_interviews_embeds_ten(workspace, tmp_path):
    add(workspace, tmp_path, range(30))
    _, before = stage(workspace, "embeddings")
    add(workspace, tmp_path, range(30, 40))
    said, after = stage(workspace, "embeddings")
    assert "10 of 40 interviews have new text" in said
    assert all((after[name]["rows"] == before[name]["rows"]).all() for name in before)
    assert b"Thank you" not in workspace.private("embeddings.db").read_bytes()

    params = workspace.root / "params.yaml"
    params.write_text(re.sub("all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2", params.read_text()))
    assert "40 of 40" in stage(workspace, "embeddings")[0]


def test_ray_gives_the_same_arrays(workspace, tmp_path):
    tenuto("-C", workspace.root, "ingest", write_plain_corpus(tmp_path / "corpus", people=12))
    stage(workspace, "audit")
    here = {name: stage(workspace, name)[1] for name in ("embeddings", "acoustics")}
    assert not workspace.private("ray.log").exists()
    workspace.private("embeddings.db").unlink()
    for name, expected in here.items():
        _, spread = stage(configure(workspace, ray_from=2), name)
        workspace.private("ray.log").unlink()
        assert spread.keys() == expected.keys()
        for key, arrays in expected.items():
            np.testing.assert_allclose(*(next(iter(each.values())) for each in (spread[key], arrays)), atol=1e-3)
