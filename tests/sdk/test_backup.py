"""Backing up a workspace, and restoring it somewhere else."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest

from cared import MARKER, PERSON, VISIT, add, dvc, holders, ids_in, run
from clinics import voice_request, voices
from hosted import host, release, rows
from planted import write
from releasing import register
from running import eventually, tenuto
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger, tables
from tenuto_core.ledger.counts import totals
from tenuto_core.ledger.trained import record_trained_on
from tenuto_core.workspace import Workspace
from tenuto_services.care.backup import MANIFEST, back_up
from tenuto_services.care.erasure import erase
from tenuto_services.care.restore import restore
from tenuto_training.registry import Registry

[(_, VOICE)] = voices(1, seed=0)


@pytest.fixture
def api(workspace, tmp_path, risk_bundle):
    add(workspace, tmp_path / "corpus", {VISIT: (PERSON, f"I play {MARKER}"), "other": ("ann", "I sleep well")})
    release(workspace, risk_bundle, register(workspace, risk_bundle))
    record_trained_on(open_ledger(workspace), "risk", 1, [("own", PERSON), ("own", "ann")])
    return host(workspace)


def ask(api, **fields):
    return api.post("/v1/risk", json=voice_request(VOICE, retain=True, **fields)).raise_for_status().json()


def test_a_backup_taken_while_serving_works_elsewhere(workspace, api, tmp_path):
    answers, done, path = [ask(api)], threading.Event(), tmp_path / "clinic.zip"
    write(workspace.root, {"notes/mine.txt": "not Tenuto's", ".tenuto/recordings/job/audio-0": "waiting"})
    os.utime(next(workspace.private("retained").glob("*/request.json")), (1e9, 1e9))

    def serve():
        while not done.wait(0.01):
            answers.append(ask(api))

    with ThreadPoolExecutor() as pool:
        serving = pool.submit(serve)
        try:
            eventually(lambda: len(answers) > 5)
            before = {answer["prediction_id"] for answer in answers[:]}
            tenuto("-C", workspace.root, "backup", path)
        finally:
            done.set()
        serving.result()
    assert path.stat().st_mode & 0o777 == 0o600
    corpus = ids_in(workspace)
    shutil.rmtree(workspace.root)

    assert tenuto("restore", path, tmp_path / "new home")["erasures_from"] == []
    restored = Workspace.open(tmp_path / "new home")
    assert restored.root.stat().st_mode & 0o777 == 0o700 and not (restored.root / "notes").exists()
    with open_ledger(restored).begin() as connection:
        kept = connection.execute(tables.predictions.select()).all()
        assert before <= {row.id for row in kept} and sum(totals(connection, "answer").values()) == len(kept)
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        connection.execute(tables.keys.update().values(name="from before"))
    inputs = [restored.private("retained") / row.retained for row in kept]
    assert all(json.loads((folder / "interview.json").read_bytes()) for folder in inputs)
    assert (inputs[0] / "request.json").stat().st_mtime == 1e9
    assert restored.private("recordings/job/audio-0").read_text() == "waiting"
    (there := host(restored)).headers = api.headers
    assert ask(there)["probability"] == answers[0]["probability"]
    assert Registry(restored).fetch(Registry(restored).require("risk", "challenger")).model == "risk"
    assert run(restored.root, "git", "status", "--porcelain") == b""
    shutil.rmtree(restored.data("raw"))
    dvc(restored.root, "checkout", "data/raw.dvc")
    assert ids_in(restored) == corpus


def test_someone_erased_since_is_not_restored(workspace, api, tmp_path):
    ask(api, person=PERSON), ask(api, person="ann")
    first = run(workspace.root, "git", "rev-parse", "HEAD").decode().strip()
    back_up(workspace, path := tmp_path / "clinic.zip")
    moved = shutil.copy(path, tmp_path / "moved.zip")
    assert str(path) in [each["where"] for each in erase(workspace, PERSON)["out_of_reach"]]
    assert PERSON not in (tmp_path / "clinic.zip.erased").read_text()
    back_up(workspace, later := tmp_path / "later.zip")

    restore(moved, tmp_path / "by-its-workspace")
    shutil.rmtree(workspace.root)
    restore(path, tmp_path / "by-the-list-beside-it")
    restore(moved, tmp_path / "by-a-given-list", [tmp_path / "clinic.zip.erased"])
    restore(later, tmp_path / "by-its-own-list")
    for restored in map(Workspace.open, tmp_path.glob("by-*")):
        assert holders(restored.root) == set() and ids_in(restored) == {("own", "other")}
        assert [version.trained_on_erased for version in Registry(restored).versions("risk")] == [True]
    restored = Workspace.open(tmp_path / "by-its-own-list")
    with open_ledger(restored).begin() as connection:
        connection.execute(tables.keys.delete())
    assert [row.person for row in rows(host(restored), tables.predictions)] == ["ann"]
    shutil.rmtree(restored.data("raw"))
    run(restored.root, "git", "checkout", first, "data/raw.dvc")
    dvc(restored.root, "checkout", "data/raw.dvc")
    assert ids_in(restored) == {("own", "other")}


def test_what_cannot_be_done_is_refused_and_leaves_nothing(workspace, tmp_path):
    back_up(workspace, good := tmp_path / "good.zip")
    places = {good: "exists", tmp_path / "no/b.zip": "not a folder", workspace.private("b.zip"): "inside"}
    for path, cause in places.items():
        with pytest.raises(TenutoError, match=cause):
            back_up(workspace, path)
    with workspace.lock("pipeline", ""), pytest.raises(TenutoError, match="wait for it"):
        back_up(workspace, tmp_path / "busy.zip")

    def changed(name, members):
        with ZipFile(good) as old, ZipFile(tmp_path / name, "w") as new:
            for member, content in ({each: old.read(each) for each in old.namelist()} | members).items():
                new.writestr(member, content)
        return tmp_path / name

    flipped = changed("flipped.zip", {})
    write(tmp_path, {"flipped.zip": flipped.read_bytes().replace(b"stages:", b"stagez:")})
    write(tmp_path, {"cut.zip": good.read_bytes()[:-500], "text": "hello", "full/mine": "stays"})
    causes = {
        flipped: "damaged",
        tmp_path / "cut.zip": "damaged",
        tmp_path / "text": "not a backup",
        tmp_path / "missing": "not a file",
        changed("escapes.zip", {"../../escaped": ""}): "outside its own folder",
        changed("newer.zip", {MANIFEST: '{"format": 2}'}): "newer Tenuto",
    }
    before = set(tmp_path.iterdir())
    for path, cause in causes.items():
        with pytest.raises(TenutoError, match=cause):
            restore(path, tmp_path / "new")
    with pytest.raises(TenutoError, match="not a list of erased"):
        restore(good, tmp_path / "new", [tmp_path / "text"])
    assert "not an empty folder" in tenuto("restore", good, tmp_path / "full", code=1)
    assert set(tmp_path.iterdir()) == before and [path.name for path in (tmp_path / "full").iterdir()] == ["mine"]
