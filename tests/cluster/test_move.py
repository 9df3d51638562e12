"""A workspace with a history goes onto servers, and comes back from them in a backup."""

import os
import secrets
import shutil
from unittest.mock import DEFAULT, Mock

import pytest

from cared import dvc, holders, run
from clinics import voices, write_voices
from planted import configure
from running import tenuto
from scheduled import QUICK, Ward
from tenuto_core.addresses import RETAINED, VARIABLES, Addresses
from tenuto_core.errors import RegistryDownError, TenutoError
from tenuto_core.ledger import open_ledger, tables
from tenuto_core.ledger.keys import revoke_key
from tenuto_core.storage import stored
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace
from tenuto_services.care import moving
from tenuto_services.care.backup import back_up
from tenuto_services.care.erasure import erase
from tenuto_services.care.restore import restore
from tenuto_services.ports import free_port
from tenuto_serving.job_files import expire
from tenuto_training.registry import Registry, copying
from tenuto_training.registry.runs import PARENT


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory):
    """Two versions of the corpus, versions 1 and 3 of `risk`, answers, labels, and one person erased."""
    folder = tmp_path_factory.mktemp("lived-in")
    workspace = configure(create_workspace(folder / "clinic"), retain="true", **QUICK)
    tenuto("-C", workspace.root, "ingest", write_voices(folder / "own", voices(50, seed=0)))
    tenuto("-C", workspace.root, "train")
    tenuto("-C", workspace.root, "promote", "risk")
    registry = Registry(workspace)
    registry.set_alias(registry.add_version("risk", registry.require("risk", 1).run_id, {}, "a card", 2), "challenger")
    tenuto("-C", workspace.root, "ingest", write_voices(folder / "more", voices(5, seed=1), "more-"))
    ward = Ward(workspace)
    ward.send(voices(6, seed=2), [f"ward-{i}" for i in range(5)] + ["the-last-one"])
    ward.poll()
    erase(workspace, "the-last-one")
    os.utime(next(workspace.private(RETAINED).glob("*/request.json")), (1e9, 1e9))
    ward.ledger.dispose(), ward.api.backend.ledger.dispose()
    return workspace


@pytest.fixture
def clinic(lived_in, tmp_path):
    return Workspace(shutil.copytree(lived_in.root, tmp_path / "clinic"))


def history(workspace):
    """All that a move must keep, whatever ids MLflow gives."""
    registry = Registry(workspace)
    client, runs = (runs := registry.runs("risk")).client, runs.client.search_runs([runs.experiment()])
    names = {run.info.run_id: run.info.run_name for run in runs}
    with open_ledger(workspace).connect() as connection:
        kept = [table for table in tables.metadata.sorted_tables if table is not tables.notes]
        rows = {table.name: sorted(map(repr, connection.execute(table.select()))) for table in kept}

    def curves(run):
        points = (point for key in run.data.metrics for point in client.get_metric_history(run.info.run_id, key))
        return {(point.key, point.step, point.value) for point in points}

    return {
        "rows": rows,
        "versions": [
            (v.version, v.aliases, v.bundle_hash, registry.fetch(v).files()) for v in registry.versions("risk")
        ],
        "runs": {
            r.info.run_name: (
                r.info.status,
                r.info.end_time,
                r.data.params,
                curves(r),
                names.get(r.data.tags.get(PARENT)),
            )
            for r in runs
        },
        "inputs": {
            name: (stored(workspace, RETAINED) / name / "interview.json").read_bytes()
            for name in stored(workspace, RETAINED).names()
        },
    }


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def test_a_move_keeps_the_history_and_a_backup_brings_it_back(clinic, servers, mlflow, monkeypatch, tmp_path):
    before = history(clinic)
    assert [version[:2] for version in before["versions"]] == [(1, ["champion"]), (3, ["challenger"])]
    set_all(monkeypatch, servers | {VARIABLES["mlflow"]: mlflow.url})
    assert "run `tenuto move`" in tenuto("-C", clinic.root, "status", code=1)

    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):  # just after the ledger's commit
        stopped.setattr(moving, "_set_aside", Mock(wraps=moving._set_aside, side_effect=[DEFAULT, KeyboardInterrupt]))
        moving.move(Workspace(clinic.root))
    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):
        stopped.setattr(copying, "_copy_versions", Mock(side_effect=[0, KeyboardInterrupt]))
        moving.move(Workspace(clinic.root))
    result, moved = tenuto("-C", clinic.root, "move"), Workspace(clinic.root)
    assert result["moved"] == {"runs": len(before["runs"]), "versions": 2}
    assert (history(moved), moving.move(moved)["moved"]) == (before, {})

    run(tmp_path, "git", "clone", "--quiet", clinic.root, "clone")
    run(tmp_path / "clone", "git", "checkout", "HEAD^{/Run.the.pipeline}", "--", "data/raw.dvc")
    dvc(tmp_path / "clone", "pull", "data/raw.dvc")
    assert len(list((tmp_path / "clone/data/raw").glob("*/"))) == 50

    back_up(moved, tmp_path / "backup.zip")
    revoke_key(open_ledger(moved), "test")
    (ward := Ward(moved)).send(voices(1, seed=3), ["newcomer"])
    with ward.ledger.connect() as connection:  # 6 was the erased person's
        assert [row.number for row in connection.execute(tables.labels.select().order_by("number"))] == [
            1,
            2,
            3,
            4,
            5,
            7,
        ]

    old = min(stored(moved, RETAINED).written().items(), key=lambda item: item[1])[0].partition("/")[0]
    erased = erase(moved, "ward-2")
    assert (erased["answers"], {VARIABLES["ledger"]} <= {each["where"] for each in erased["out_of_reach"]}) == (1, True)
    assert holders(moved.root, needles=["ward-2"]) == set()
    expire(stored(moved, RETAINED), days=365)
    left = {path.partition("/")[0] for path in stored(moved, RETAINED).written()}
    assert old not in left and len(left) >= 4

    (tmp_path / "backup.zip.erased").unlink()
    restore(tmp_path / "backup.zip", tmp_path / "restored")
    after = history(Workspace(tmp_path / "restored", Addresses()))
    assert (after["versions"], after["runs"]) == (before["versions"], before["runs"])
    assert after["rows"]["predictions"] == [row for row in before["rows"]["predictions"] if "ward-2" not in row]
    with pytest.raises(TenutoError, match="is in use"):
        moving.move(Workspace(tmp_path / "restored"))
    assert (tmp_path / "restored/.tenuto/ledger.db").exists()

    monkeypatch.delenv(VARIABLES["ledger"])
    assert f"kept at {VARIABLES['ledger']}" in tenuto("-C", clinic.root, "status", code=1)


def test_mlflow_can_be_a_database_with_no_server(clinic, servers, postgresql, request, monkeypatch):
    before = history(clinic)
    set_all(
        monkeypatch,
        {VARIABLES["storage"]: servers[VARIABLES["storage"]], VARIABLES["mlflow"]: postgresql.database(request)},
    )
    moving.move(Workspace(clinic.root))
    assert history(moved := Workspace(clinic.root)) == before
    assert any(name.endswith("weights.safetensors") for name in stored(moved, "mlflow").written())


def test_a_server_that_is_down_stops_a_move_before_it_changes_anything(clinic, servers, monkeypatch):
    before = history(clinic)
    with monkeypatch.context() as patched, pytest.raises(RegistryDownError, match=VARIABLES["mlflow"]):
        set_all(patched, servers | {VARIABLES["mlflow"]: f"http://127.0.0.1:{free_port(0)}"})
        moving.move(Workspace(clinic.root))
    assert history(Workspace(clinic.root)) == before


def test_two_workspaces_of_one_name_do_not_share_a_champion(workspace, copy_of, mlflow, monkeypatch):
    first = configure(workspace, name=f"same-{secrets.token_hex(2)}")
    second = copy_of(first, "second")
    monkeypatch.setenv(VARIABLES["mlflow"], mlflow.url)
    Registry(first).add_version("risk", Registry(first).runs("risk").start("a run", {}, {}), {}, None, 0)
    with pytest.raises(TenutoError, match="holds another workspace's"):
        Registry(second)
    assert Registry(configure(second, name=f"{first.settings.name}-b")).versions("risk") == []
