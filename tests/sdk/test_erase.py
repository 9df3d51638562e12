"""Erasing a person, with real git, DVC, MLflow and remotes."""

import json
import os
import pty
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from sqlalchemy import select

from cared import MARKER, PERSON, VISIT, add, dvc, holders, ids_in, run, their_visit
from clinics import voice_request, voices
from hosted import host, release, rows
from planted import configure, write, write_plain_corpus
from running import TENUTO, eventually, tenuto
from scheduled import QUICK, Ward
from tenuto.cli import display
from tenuto_core import versioning
from tenuto_core.errors import InputError
from tenuto_core.ledger import tables
from tenuto_core.ledger.jobs import add_job
from tenuto_core.ledger.lessons import fates_of, new_lessons, take_stock
from tenuto_core.ledger.releases import record_shadow
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.store import key_of, read_records
from tenuto_services.care import erasure, files, versions
from tenuto_services.care.erasure import erase
from tenuto_services.monitor.drift import Seen
from tenuto_services.scheduler.gathering import gather
from tenuto_training import pipeline, report
from tenuto_training.pipeline import audit, code, features, models, transcripts
from tenuto_training.registry import Registry
from tenuto_training.sweep import TrackedSweep
from tenuto_training.trials import sweep_here
from watched import Clinic, calibrated

SAID = {"utterances": [{"text": f"All week I have thought of nothing but {MARKER}."}]}
THEM_AND_ANOTHER = {VISIT: (PERSON, f"I play {MARKER}"), "other": ("ann", "I sleep well")}


def train_quickly(workspace, monkeypatch):
    """The real stages, in this process and without Ray. DVC is then given their outputs."""

    def reproduce(workspace):
        stages = (code.code, transcripts.transcripts, audit.audit, features.embeddings, features.acoustics)
        for stage in (*stages, models.severity, models.risk):
            stage(workspace)
        versioning.dvc(workspace, "commit", "--force")
        versioning.commit(workspace, "Run the pipeline")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "reproduce", reproduce)
        patch.setattr(TrackedSweep, "__call__", staticmethod(sweep_here))
        pipeline.train(workspace)


def send_everything(ward):
    """Of them: answers, labels, a review, a live interview, a job, and an interview that retraining has stored."""
    ward.send(voices(3, seed=5), ["ann", "bob", None], retain=True)
    ward.send(voices(1, seed=6), [PERSON.upper()], retain=True)
    body = {**SAID, "person": PERSON, "retain": True}
    answer = ward.api.post("/v1/severity", json=body, headers={"Idempotency-Key": "once"}).json()["prediction_id"]
    ward.post("labels", person=PERSON, score=20, measured_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
    ward.post(f"live/{(live := ward.post('live', person=PERSON)['id'])}/utterances", **SAID)
    record_shadow(ward.ledger, answer, "severity", 2, None, "hash")
    request = json.dumps({"body": {"person": PERSON}, "names": {}})
    write(ward.workspace.private("recordings/job"), {"request.json": request, "audio-0": MARKER})
    with ward.ledger.begin() as connection:
        add_job(connection, "job", retain=False)
        seen = {"at": 0, "prediction_id": answer, "by": "nurse"}
        connection.execute(tables.views.insert(), seen)
        connection.execute(tables.reviews.insert(), seen | {"verdict": "agree", "note": f"spoke of {MARKER}"})
        connection.execute(tables.releases.update().values(reason=f"{PERSON} was missed"))
        failed = {"at": 0, "attempts": 1, "outcome": "failed", "steps": [{"cause": f"In {VISIT} of source own"}]}
        connection.execute(tables.retrainings.insert(), failed)
    ward.poll()
    with ward.ledger.connect() as connection:
        gather(ward.workspace, new_lessons(connection, "severity"))
    return answer, live


def test_nothing_of_them_is_left_and_everyone_else_is(workspace, tmp_path, monkeypatch):
    workspace, remote = configure(workspace, **QUICK, epochs=2, hidden=[16]), tmp_path / "remote"
    root, [(_, voice)] = workspace.root, voices(1, seed=9)
    ingest(workspace, write_plain_corpus(tmp_path / "corpus", people=40), Reading())
    ingest(workspace, their_visit(tmp_path / VISIT, voice, "played"), Reading())
    first = run(root, "git", "rev-parse", "HEAD").decode().strip()
    dvc(root, "remote", "add", "--default", "store", remote)
    dvc(root, "push")
    ingest(workspace, their_visit(tmp_path / VISIT, voice, "tuned"), Reading())
    train_quickly(workspace, monkeypatch)
    page = (Path(report.__file__).parent / "templates/page.html").read_text()
    write(root, {"reports/report.html": page + MARKER, ".tenuto/pipeline.log": VISIT})
    write(workspace.private(""), {f"transcripts/{key_of('own', VISIT)}/heard.json": MARKER, "scratch-ingest/a": PERSON})
    registry = Registry(workspace)
    for model in ("severity", "risk"):
        release(workspace, registry.fetch(registry.require(model, 1)), 1)
    answer, live = send_everything(ward := Ward(workspace))
    dvc(root, "push", "--run-cache")

    key = key_of("own", VISIT)
    vector = load_file(workspace.data("embeddings") / f"{key}.safetensors")["rows"][0].tobytes()[:64]
    needles = (PERSON, VISIT, MARKER, key, answer, vector, voice[0].tobytes())
    with versions.opened(workspace) as repo:
        places = root, remote, Path(repo.site_cache_dir)
    assert {workspace.report("audit.json"), workspace.private("embeddings.db")} <= holders(*places, needles=needles)
    assert all(holders(remote, needles=[needle]) for needle in needles if needle != answer)

    result = tenuto("-C", root, "erase", PERSON, "--yes")

    assert holders(*places, needles=needles) == set()
    assert [each["source"] for each in result["interviews"]] == ["own", "traffic"]
    assert [result[name] for name in ("answers", "labels", "live_interviews", "recordings")] == [4, 2, 1, 1]
    assert str(tmp_path / VISIT) in [each["where"] for each in result["out_of_reach"]]
    assert result["versions"] == [{"name": "risk", "version": 1}, {"name": "severity", "version": 1}]
    assert not workspace.report("report.html").exists()
    assert [row.person for row in rows(ward.api, tables.predictions)] == ["ann", "bob", None]
    assert len(rows(ward.api, tables.labels)) == len(list(workspace.private("retained").iterdir())) == 3
    assert (ward.counts("risk")["new_labels"], ward.counts("severity")["new_labels"]) == (3, 0)
    assert ward.api.post(f"/v1/live/{live}/utterances", json=SAID).status_code == 404

    dvc(root, "push")  # every object that dvc.lock names is still there
    run(tmp_path, "git", "clone", root, "clone")
    run(clone := tmp_path / "clone", "git", "checkout", first, "data/raw.dvc")
    dvc(clone, "pull", "data/raw.dvc")
    assert ids_in(Workspace(clone)) == ids_in(workspace) and len(ids_in(workspace)) == 40

    assert [each["version"] for each in pipeline.train(workspace, ["risk"])] == [2]
    assert json.loads(dvc(root, "status", "--json", "risk", "data/raw.dvc")) == {}
    listed = tenuto("-C", root, "models")
    assert [each["trained_on_erased"] for each in listed] == [True, True, False]
    assert display.versions(listed).count("since erased") == 2
    assert holders(*places, needles=needles) == set()


def test_it_shows_what_would_go_and_asks(workspace, tmp_path):
    add(workspace, tmp_path / "a", {"17": ("", "one"), "017": ("", "two"), "v": ("bob", "three")})
    add(workspace, tmp_path / "b", {"17": ("", "four")}, "other")
    before, command = ids_in(workspace), [*TENUTO, "-C", workspace.root, "erase", "17"]

    def asked(typed, *options):
        terminal, stdin = pty.openpty()
        os.write(terminal, typed)
        done = subprocess.run([*command, *options], stdin=stdin, capture_output=True, text=True)
        os.close(terminal), os.close(stdin)
        return done

    piped = subprocess.run(command, input="yes\n", capture_output=True, text=True)
    assert piped.returncode == 1 and "pass --yes" in piped.stderr
    assert all(words in piped.stderr for words in ("17 of source own", "17 of source other", "alike: 017"))
    assert asked(b"no\n").returncode == 1
    assert ids_in(workspace) == before and not workspace.private("erased.txt").exists()
    assert asked(b"yes\n", "--source", "other").returncode == 0
    assert ids_in(workspace) == before - {("other", "17")}
    for name, sources, cause in [("v", [], "mean bob of source own"), ("17", ["x"], "no x"), (" ", [], "give the")]:
        with pytest.raises(InputError, match=cause):
            erase(workspace, name, sources)


def test_they_do_not_come_back(workspace, tmp_path, risk_bundle):
    add(workspace, tmp_path / "corpus", THEM_AND_ANOTHER)
    erase(workspace, PERSON)
    again = {VISIT: ("", MARKER), "later": (PERSON, MARKER), "new": ("bob", "Hello")}
    [refused] = [each for each in add(workspace, tmp_path / "again", again).findings if each.code == "erased"]
    assert refused.ids == ["later", VISIT]
    assert add(workspace, tmp_path / "corpus", THEM_AND_ANOTHER, "renamed").interviews == 1
    assert holders(workspace.root) == set()

    release(workspace, risk_bundle, 1)
    (ward := Ward(workspace)).send(voices(1, seed=1), [PERSON.lower()], retain=True)
    ward.poll()
    with ward.ledger.connect() as connection:
        assert [fate for _, fate in gather(workspace, new_lessons(connection, "risk"))] == ["erased"]
    assert ward.stored() == []


def test_an_interview_that_was_theirs_by_mistake_stays(workspace, tmp_path):
    add(workspace, tmp_path / "corpus", {"v": (PERSON, "I sleep well")})
    add(workspace, tmp_path / "corpus", {"v": ("ann", "I sleep well")})
    erase(workspace, PERSON)
    assert holders(workspace.root) == set()
    shutil.rmtree(workspace.data("raw"))
    dvc(workspace.root, "checkout", "data/raw.dvc")
    assert [record.name for record in read_records(workspace.data("raw"))] == ["ann"]


def test_an_erase_that_is_stopped_or_cannot_reach_a_remote_goes_on(workspace, tmp_path, monkeypatch):
    add(workspace, tmp_path / "corpus", THEM_AND_ANOTHER)
    dvc(workspace.root, "remote", "add", "--default", "store", remote := tmp_path / "remote")
    dvc(workspace.root, "push")
    Clinic(workspace).answer(person=PERSON)
    remote.rename(away := tmp_path / "away")

    def stop(*_):
        raise KeyboardInterrupt

    steps = [(erasure.rows, "_unwatch"), (versions.Store, "rewrite"), (files, "delete"), (versioning, "dvc")]
    for owner, step in steps:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, step, stop)
            erase(workspace, PERSON)
    assert "DVC remote store is not done" in tenuto("-C", workspace.root, "erase", PERSON, "--yes", code=1)
    assert holders(workspace.root) == set() and holders(away)
    away.rename(remote)
    assert erase(workspace, PERSON)["unfinished"] == {}
    assert holders(workspace.root, remote, needles=(PERSON, MARKER, key_of("own", VISIT))) == set()
    assert ids_in(workspace) == {("own", "other")} and not versioning.raw_data_lacks_files(workspace)


def test_another_workspace_on_the_same_remote_keeps_its_own(workspace, tmp_path):
    other, remote = Workspace(shutil.copytree(workspace.root, tmp_path / "other")), tmp_path / "remote"
    for each, words in ((workspace, MARKER), (other, "someone else")):
        add(each, tmp_path / "corpus", {"17": ("", words)})
        dvc(each.root, "remote", "add", "--default", "store", remote)
        dvc(each.root, "push")
    assert "another workspace" in erase(workspace, "17")["out_of_reach"][0]["what"]
    assert not holders(remote) and holders(remote, needles=["someone else"])
    assert add(workspace, tmp_path / "next", {"18": ("", "Hello")}).interviews == 1


def test_the_monitor_and_the_scheduler_count_on(workspace):
    clinic = Clinic(workspace)

    def counted():
        list(take_stock(workspace, clinic.ledger))
        with clinic.ledger.connect() as connection:
            return fates_of(connection, "severity").total(), clinic.health().groups[0].labels

    clinic.traffic(40, truth=calibrated)
    clinic.traffic(3, truth=calibrated, person=PERSON)
    clinic.label(prediction_id=(anonymous := clinic.answer()), score=3)
    clinic.label(prediction_id=clinic.answer(), person=PERSON, score=3)
    assert counted() == (45, 45)
    assert (erase(workspace, PERSON)["answers"], erase(workspace, anonymous)["answers"]) == (4, 1)
    with clinic.ledger.connect() as connection:
        recent = connection.scalar(select(tables.watches.c.state))["drift"]["recent"]
    assert len(recent) == 40 and Seen.token(PERSON) not in [seen["who"] for seen in recent]
    assert clinic.health().groups[0].labels == 40
    clinic.traffic(2, truth=calibrated)  # before the scheduler has looked again
    assert counted() == (42, 42)
    record_shadow(clinic.ledger, anonymous, "severity", 2, None, "of an answer that has just been erased")
    assert holders(workspace.root, needles=[PERSON, anonymous]) == set()


def test_a_retained_input_expires(workspace, risk_bundle):
    release(workspace, risk_bundle, 1)
    api = host(configure(workspace, retain_days=30))
    for _, voice in voices(2, seed=0):
        api.post("/v1/risk", json=voice_request(voice, retain=True)).raise_for_status()
    old, recent = workspace.private("retained").iterdir()
    for folder, days in ((old, 31), (recent, 29)):
        os.utime(folder / "request.json", (at := time.time() - days * 86_400, at))
    with api:
        eventually(lambda: not old.exists(), 10)
    assert recent.exists() and len(rows(api, tables.predictions)) == 2
