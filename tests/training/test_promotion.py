import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from releasing import answered, register
from running import tenuto
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.trained import last_version
from tenuto_core.prediction import Prediction
from tenuto_core.workspace import Workspace
from tenuto_training.registry import CHAMPION, Registry
from tenuto_training.release.lineage import lineage
from tenuto_training.release.promotion import promote, rollback
from tenuto_training.release.state import history

# Each waits, once it has read the ledger, until the other has too.
RACER = """
import sys
from tenuto.cli import main
from tenuto_training.release import state

def after_the_signal(workspace, opened=state.Registry):
    print(file=sys.stderr, flush=True)
    input()
    return opened(workspace)

state.Registry = after_the_signal
sys.exit(main())
"""


@pytest.fixture(scope="module")
def registered(empty_workspace, risk_bundle, tmp_path_factory):
    workspace = Workspace(shutil.copytree(empty_workspace.root, tmp_path_factory.mktemp("versions") / "clinic"))
    for number in (1, 2, 3):
        register(workspace, risk_bundle, data_hash=f"hash-{number}")
    return workspace


@pytest.fixture
def clinic(registered, tmp_path):
    return Workspace(shutil.copytree(registered.root, tmp_path / "clinic"))


def release(workspace, *versions):
    for version in versions:
        promote(workspace, "risk", version, "a pilot")


def moves(workspace):
    return [(move["action"], move["version"]) for move in history(workspace, "risk")]


def damage(workspace, version):
    run = Registry(workspace).require("risk", version).run_id
    next(workspace.private("artifacts").glob(f"**/{run}/**/weights.safetensors")).write_bytes(b"")


def test_rollbacks_walk_back_and_never_forward(clinic):
    release(clinic, 1, 2, 3, 3)
    assert tenuto("-C", clinic.root, "rollback", "risk", "--reason", "it drifts")["version"] == 2
    assert rollback(clinic, "risk")["version"] == Registry(clinic).require("risk", CHAMPION).version == 1
    with pytest.raises(TenutoError, match="no earlier champion"):
        rollback(clinic, "risk")
    shown = tenuto("-C", clinic.root, "history", "risk")
    assert [(move["reason"], move["skipped_gate"]) for move in shown] == (
        [("a pilot", True)] * 3 + [("it drifts", False), (None, False)]
    )


@pytest.mark.parametrize(
    ("before", "commands"),
    [
        ([1], [f"promote risk --version {n} --override --reason mine" for n in (2, 3)]),
        ([1, 2, 3], ["rollback risk"] * 2),
    ],
)
def test_of_two_racers_one_wins_and_the_other_is_told(clinic, before, commands):
    release(clinic, *before)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, "-C", clinic.root, *c.split()], **pipes) for c in commands]
    for racer in racers:
        racer.stderr.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    errors = "".join(racer.communicate()[1] for racer in racers)
    [won] = history(clinic, "risk")[len(before) :]
    assert sorted(racer.returncode for racer in racers) == [0, 1]
    assert f"{won['by']} made version {won['version']} the champion of risk meanwhile" in errors
    assert Registry(clinic).require("risk", CHAMPION).version == won["version"]


def test_a_move_in_mlflow_is_recorded_once_and_can_be_rolled_back(clinic):
    release(clinic, 1)
    mlflow = MlflowClient(Registry(clinic).store.uri)
    mlflow.set_registered_model_alias("clinic-risk", CHAMPION, "2")
    assert history(clinic, "risk")[-1].items() >= {"by": "MLflow", "previous": 1, "skipped_gate": True}.items()
    assert (clinic.private("bundles") / "risk-2").is_dir()
    mlflow.delete_registered_model_alias("clinic-risk", CHAMPION)
    assert moves(clinic)[-1] == ("outside", None)
    damage(clinic, 3)
    mlflow.set_registered_model_alias("clinic-risk", CHAMPION, "3")
    rollback(clinic, "risk")
    assert moves(clinic) == [("override", 1), ("outside", 2), ("outside", None), ("outside", 3), ("rollback", 2)]


def test_a_new_mlflow_store_withdraws_nothing_and_reuses_no_number(clinic, tmp_path):
    release(clinic, 2)
    moved = Workspace(shutil.copytree(clinic.root, tmp_path / "restored", ignore=shutil.ignore_patterns("mlflow.db*")))
    assert moves(moved) == [("override", 2)]
    version, _ = Registry(moved).register(moved.bundle("risk"), last_version(open_ledger(moved), "risk"))
    assert (version.version, moves(moved)) == (3, [("override", 2)])


def test_a_corrupt_version_is_refused_but_a_rollback_has_its_copy(clinic):
    release(clinic, 1, 2)
    for version in (1, 3):
        damage(clinic, version)
    with pytest.raises(TenutoError, match=r"version 3.*checksums"):
        release(clinic, 3)
    assert rollback(clinic, "risk")["version"] == 1


def test_a_version_that_does_not_load_is_refused(clinic, risk_bundle):
    with pytest.raises(TenutoError, match="version 4 does not load"):
        release(clinic, register(clinic, replace(risk_bundle, tensors={})))
    assert moves(clinic) == []


def test_lineage_goes_from_an_answer_to_its_data_and_release_without_mlflow(clinic):
    release(clinic, 1)
    answer = answered(open_ledger(clinic), 1, Prediction())
    release(clinic, 2)
    rollback(clinic, "risk")
    shutil.rmtree(clinic.private("artifacts"))
    found = tenuto("-C", clinic.root, "lineage", answer)
    assert (found["version"], found["data_hash"], found["extractor"]) == (1, "hash-1", "the planter")
    assert (found["run_id"], found["release"]["action"]) == ("from-another-store", "override")
    with pytest.raises(TenutoError, match="no answer"):
        lineage(clinic, "nothing")


def test_a_version_that_was_rolled_back_is_not_returned_to(clinic):
    release(clinic, 1, 2, 3, 2)
    assert [rollback(clinic, "risk")["version"] for _ in range(2)] == [3, 1]


def test_a_move_that_is_cut_short_stands_and_its_alias_follows(clinic, monkeypatch):
    release(clinic, 1, 2)
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(Registry, "set_alias", lambda *_: sys.exit())
        rollback(clinic, "risk")
    assert moves(clinic) == [("override", 1), ("override", 2), ("rollback", 1)]
    assert Registry(clinic).require("risk", CHAMPION).version == 1


def test_rollback_history_and_status_work_with_mlflows_store_down(clinic, tmp_path):
    release(clinic, 1, 2)
    down = Workspace(shutil.copytree(clinic.root, tmp_path / "down", ignore=shutil.ignore_patterns("mlflow.db*")))
    down.private("mlflow.db").write_bytes(b"no database" * 1000)
    assert tenuto("-C", down.root, "rollback", "risk")["version"] == 1
    assert tenuto("-C", down.root, "status")["models"]["risk"]["champion"] == 1
    assert "store cannot be read" in tenuto("-C", down.root, "promote", "risk", code=1)
    for path in clinic.private("").glob("mlflow.db*"):
        shutil.copy(path, down.private(path.name))
    assert moves(down)[2:] == [("rollback", 1)]
    assert Registry(down).require("risk", CHAMPION).version == 1


def test_a_version_under_the_other_models_name_is_not_used(clinic):
    release(clinic, 1)
    registry, kept = Registry(clinic), clinic.private("bundles") / "risk-1" / "bundle.json"
    mlflow, before = MlflowClient(registry.store.uri), kept.read_bytes()
    other = mlflow.get_model_version("clinic-risk", "2")
    mlflow.create_registered_model("clinic-severity")
    mlflow.create_model_version("clinic-severity", other.source, other.run_id)
    mlflow.set_registered_model_alias("clinic-severity", CHAMPION, "1")
    history(clinic, "severity")
    assert ([path.name for path in clinic.private("bundles").iterdir()], kept.read_bytes()) == (["risk-1"], before)
