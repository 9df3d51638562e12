"""`sweep` and `report`, through the command line."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from planted import configure, write, write_plain_corpus
from running import TENUTO, tenuto
from tenuto_core.workspace import Workspace
from tenuto_training.registry import Registry

GRID = """
title: <script>mine</script>
seeds: [0, 1]
settings: {hidden: 8, layers: 1, epochs: 12}
grid: {learning_rate: [0.02, 1.0e-6, 1.0e+30, 0.01]}
stop_early: {after: 3, keep: 0.5}
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory, empty_workspace):
    folder = tmp_path_factory.mktemp("sweeps")
    root = shutil.copytree(empty_workspace.root, folder / "clinic")
    corpus = write_plain_corpus(folder / "corpus")
    (corpus / "acoustics.csv").unlink()
    header, *rows = (corpus / "labels.csv").read_text().splitlines()
    write(corpus, {"labels.csv": "\n".join([f"{header},site", *(f"{row},<b>$north</b>" for row in rows)])})
    write(root, {"grid.yaml": GRID})
    tenuto("-C", root, "ingest", corpus)
    return root


@pytest.fixture(scope="module")
def swept(root):
    return tenuto("-C", root, "sweep", root / "grid.yaml")


def runs(root):
    """Each run's name, with its state and its curves."""
    mlflow = MlflowClient(Registry(Workspace(root)).store.uri)
    found = mlflow.search_runs([mlflow.get_experiment_by_name("clinic-severity").experiment_id])
    assert len({run.data.tags.get("mlflow.parentRunId", run.info.run_id) for run in found}) == 1
    return sorted(
        (
            run.info.run_name,
            run.info.status,
            "stopped_early" in run.data.tags,
            sorted((point.step, point.value) for point in mlflow.get_metric_history(run.info.run_id, "dev_mae")),
        )
        for run in found
    )


def test_poor_trials_stop_early_and_a_diverging_one_fails_alone(root, swept):
    assert [row["status"] for row in swept["rows"]] == ["finished", "stopped_early", "failed", "finished"]
    assert [(status, early, len(curve)) for _, status, early, curve in runs(root)] == [
        *[("FINISHED", False, 13)] * 4,
        *[("FAILED", False, 0)] * 2,
        *[("FINISHED", True, 3)] * 2,
        ("FINISHED", False, 0),
    ]
    assert (swept["published"], list(swept["baselines"])) == (None, ["constant", "length_only", "ridge"])


def test_a_killed_sweep_resumes_to_exactly_the_same_runs(root, swept, tmp_path):
    copy = shutil.copytree(root, tmp_path / "clinic", ignore=shutil.ignore_patterns("mlflow.db*", "artifacts"))
    command = ["-C", copy, "sweep", copy / "grid.yaml"]
    with subprocess.Popen([*TENUTO, *command], stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if "finished" in line)
        for process in [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert "RUNNING" in [status for _, status, _, _ in runs(copy)[:-1]]
    assert tenuto(*command) | {"run_id": ""} == swept | {"run_id": ""}
    assert runs(copy) == runs(root)

    Workspace(copy).private("ray.log").unlink()
    table = subprocess.run([*TENUTO, *command], capture_output=True, text=True, check=True).stdout
    assert re.search(r"learning_rate=0.02 +\d\.\d\d ± \d\.\d\d", table)
    assert runs(copy) == runs(root)
    assert not Workspace(copy).private("ray.log").exists()  # there was nothing left to run


def test_the_report_is_whole_private_and_keeps_text_as_text(root, swept, tmp_path):
    root = shutil.copytree(root, tmp_path / "clinic")
    assert "run `tenuto train`" in tenuto("-C", root, "report", code=1)
    configure(Workspace(root), seeds="[0]", epochs=2, hidden="[4]")
    tenuto("-C", root, "train")
    for name in ("paper-weights", "paper-losses"):
        tenuto("-C", root, "sweep", name, "--set", "hidden=4", "epochs=1", "--seeds", 0)
    assert len(list(root.glob(".tenuto/sweeps/*/*/results.json"))) == 3
    written = tenuto("-C", root, "report")
    path = Path(written["path"])
    page = path.read_text()
    assert (written["lacks"], path.stat().st_mode & 0o777) == ([], 0o600)
    assert re.findall(r'(?:src|href)="(?!#)(.{0,18})', page) == ["data:image/svg+xml"] * 8
    assert all(text in page for text in ("&lt;b&gt;$north", "&lt;script&gt;mine", "clinical use would still need"))
    assert not any(text in page for text in ("<script", "<b>", "case-0", "<q"))
    [logged] = root.glob(".tenuto/artifacts/**/report.json")
    assert json.loads(logged.read_bytes())["overall"] == written["severity"]["overall"]
    assert b"north" not in logged.read_bytes()
    assert b"report" not in subprocess.check_output(["git", "status", "--porcelain"], cwd=root)

    tenuto("-C", root, "exclude", "case-0-001")
    assert "corpus has changed" in tenuto("-C", root, "report", code=1)
