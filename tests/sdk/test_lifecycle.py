"""One workspace, from `init` to serving, through the command line."""

import os
import signal
import subprocess
import sys

import pytest

from planted import write, write_plain_corpus
from running import TENUTO, client, eventually, serving, stop, tenuto
from tenuto.demo.corpus import TOPICS
from tenuto_core import process, versioning
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_training.registry import Registry

SAD = {"utterances": [{"text": text} for _, unwell in TOPICS.values() for text in unwell]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifecycle")
    root = folder / "my clinic"
    tenuto("init", root)
    params = root / "params.yaml"
    params.write_text(params.read_text().replace("learning_rate: [0.002]", "learning_rate: [0.002, 1.0e+30]"))
    assert "tenuto ingest" in tenuto("-C", root, "train", code=1)
    corpus = write_plain_corpus(folder / "corpus")
    assert tenuto("-C", root, "ingest", corpus, "--licence", "<b>research only</b>")["interviews"] == 50
    mistyped = write(folder / "mistyped", {"labels.csv": "id,score\ncase-0-000,99"})
    assert "label_out_of_range" in tenuto("-C", root, "ingest", mistyped, code=1)
    assert "In case-0-000 of source own" in tenuto("-C", root, "train", code=1)
    assert "label_out_of_range" in tenuto("-C", root, "audit", code=1)
    tenuto("-C", root, "exclude", "case-0-000")

    with subprocess.Popen([*TENUTO, "-C", root, "train"], stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if "finished" in line)
        assert stop(child, child.terminate) == 130
    assert [model["status"] for model in tenuto("-C", root, "train")] == ["registered", "registered"]
    return root


def services(state):
    return {
        "serving": state,
        "registry": state,
        "monitor": state,
        "scheduler": state,
        "transcriber": state if environment.is_installed() else "not installed",
    }


def runs(root, model):
    from mlflow import MlflowClient

    mlflow = MlflowClient(Registry(Workspace(root)).store.uri)
    return mlflow, mlflow.search_runs([mlflow.get_experiment_by_name(f"my-clinic-{model}").experiment_id])


def test_each_trial_is_a_run_and_a_diverging_one_fails_alone(root):
    mlflow, found = runs(root, "severity")
    parent = tenuto("-C", root, "models")[0]["run_id"]
    trials = [run for run in found if run.data.tags.get("mlflow.parentRunId") == parent]
    assert sorted((run.data.params["learning_rate"], run.info.status) for run in trials) == (
        [("0.002", "FINISHED")] * 4 + [("1e+30", "FAILED")] * 4
    )
    for run in (run for run in trials if run.info.status == "FINISHED"):
        assert run.data.params.keys() >= {"hidden", "seed"}
        assert run.data.tags["data_hash"] in (root / "data" / "raw.dvc").read_text()
        assert run.data.tags["code_version"]
        assert len(mlflow.get_metric_history(run.info.run_id, "held_out_nll")) > 1
    assert len(found) == len(trials) + 1  # the training that was interrupted went on in the same runs


def test_the_model_card_gives_each_sources_terms_as_text(root):
    card = runs(root, "risk")[0].get_model_version("my-clinic-risk", "1").description
    assert r"| `own` | 49 | \<b\>research only\</b\> |" in card
    assert card == (root / "models" / "risk" / "model_card.md").read_text()


def test_with_nothing_changed_nothing_trains_or_registers(root):
    before = len(runs(root, "severity")[1]), len(runs(root, "risk")[1])
    subprocess.run([sys.executable, "-m", "dvc", "repro"], cwd=root, env=process.child_environment(), check=True)
    assert [model["status"] for model in tenuto("-C", root, "train")] == ["unchanged", "unchanged"]
    assert (len(runs(root, "severity")[1]), len(runs(root, "risk")[1])) == before
    assert [(v["name"], v["version"]) for v in tenuto("-C", root, "models")] == [("severity", 1), ("risk", 1)]
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=root) == b""


def test_a_clone_gets_everything_from_dvc_and_trains_nothing(root, tmp_path):
    clone, remote = tmp_path / "clone", str(tmp_path / "remote")
    subprocess.run(["git", "clone", "--quiet", root, clone], check=True)
    for folder, command in ((root, "push"), (clone, "pull")):
        versioning.dvc(Workspace(folder), "remote", "add", "--local", "--default", "store", remote)
        versioning.dvc(Workspace(folder), command)
    assert tenuto("-C", clone, "status")["interviews"] == 50
    assert [model["status"] for model in tenuto("-C", clone, "train")] == ["registered", "registered"]
    hashes = [[version["bundle_hash"] for version in tenuto("-C", folder, "models")] for folder in (root, clone)]
    assert hashes[0] == hashes[1]


def test_no_id_or_text_reaches_git_mlflow_or_a_bundle(root):
    tenuto("-C", root, "report", "--quote")
    assert "case-0" in (root / "reports" / "report.html").read_text()
    files = [*root.glob(".tenuto/mlflow.db*"), *root.glob(".tenuto/artifacts/**/*.*"), *root.glob("models/*/*")]
    history = subprocess.check_output(["git", "log", "-p"], cwd=root)
    for content in (history, *(path.read_bytes() for path in files)):
        assert b"case-0" not in content
        assert b"hopeless" not in content


def test_serving_follows_promotions_and_ends_on_ctrl_c(root):
    key = tenuto("-C", root, "keys", "create", "ward", "--scope", "predict", "label")["key"]
    with serving("-C", root, "up", send=lambda child: os.killpg(child.pid, signal.SIGINT)) as up:
        api = client(up["api"], key)
        assert (api.post("/v1/severity", json=SAD).status_code, api.get("/readyz").status_code) == (503, 503)
        assert "already up" in tenuto("-C", root, "up", code=1)

        assert "not shown to beat a constant" in tenuto("-C", root, "promote", "risk", code=1)
        tenuto("-C", root, "promote", "risk", "--override", code=2)
        tenuto("-C", root, "promote", "risk", "--override", "--reason", "a pilot")
        assert tenuto("-C", root, "promote", "severity")["licences"] == {"own": "<b>research only</b>"}
        eventually(lambda: api.get("/readyz").json().get("models") == {"severity": 1, "risk": 1})

        assert api.post("/v1/severity", json=SAD).json()["p_at_cutoff"] > 0.8
        for text, reason in ("Fine.", "too_little_speech"), ("No puedo dormir y estoy muy triste", "language_not"):
            answer = api.post("/v1/severity", json={"utterances": [{"text": text}]}).json()
            assert answer.keys() == {"prediction_id", "model", "status", "reasons"}
            assert answer["reasons"][0].startswith(reason)
        wrong = api.post("/v1/risk", json={"acoustics": {"channels": ["F0"], "rows": [[1]]}})
        assert (wrong.status_code, "missing: pitch" in wrong.text) == (422, True)
        assert tenuto("-C", root, "status")["services"] == services("up")
    assert tenuto("-C", root, "status")["services"] == services("down")
    assert not any(b"hopeless" in path.read_bytes() for path in root.glob(".tenuto/**/*") if path.is_file())
