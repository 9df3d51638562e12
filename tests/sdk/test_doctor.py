import subprocess

import pytest

from hosted import release
from planted import configure, write
from running import tenuto
from tenuto_services import doctor


def problems(workspace):
    findings = doctor.examine(workspace.root)
    return {each.check: each.problem for each in findings if each.state == "error"}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(doctor, "IMPORTS", "")


def test_a_sound_install_passes(workspace, risk_bundle):
    release(workspace, risk_bundle, 1)
    states = {each["check"]: each["state"] for each in tenuto("-C", workspace.root, "doctor")}
    assert {states[check] for check in ("libraries", "ledger", "registry", "champions", "privacy")} == {"ok"}


def test_a_broken_install_is_named(workspace, monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "IMPORTS", "import no_such_library")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path, {"file": ""}) / "file"))
    found = problems(configure(workspace, folds="many"))
    assert found.keys() == {"libraries", "git", "cache", "settings"}
    assert "no_such_library" in found["libraries"] and "folds" in found["settings"]
    monkeypatch.setattr(doctor.metadata, "requires", lambda _: ["numpy<1", "absent-library"])
    assert "absent-library (missing)" in problems(workspace)["libraries"]


def test_a_damaged_workspace_is_named(workspace, risk_bundle, quick):
    release(workspace, risk_bundle, 1)
    write(workspace.root, {".tenuto/bundles/risk-1/bundle.json": "{}", ".tenuto/mlflow.db": "damaged" * 100})
    workspace.private("").chmod(0o755)
    assert problems(workspace).keys() == {"registry", "champions", "privacy"}
    workspace.private("").chmod(0o700)
    subprocess.run(["git", "add", "--force", ".tenuto/mlflow.db"], cwd=workspace.root, check=True)
    assert "git tracks .tenuto/mlflow.db" in problems(workspace)["privacy"]


def test_a_damaged_ledger_is_named(workspace, quick):
    workspace.private("ledger.db").write_text("damaged" * 100)
    assert "restore" in problems(workspace)["ledger"]
    assert "restore" in tenuto("-C", workspace.root, "keys", "list", code=1)
