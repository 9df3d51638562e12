"""The whole cycle, on a real `up`: traffic, a shift, its alarm, labels, retraining, the gate, and quiet."""

import sqlite3
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from clinics import voice_request, voices, write_voices
from endured import processes
from planted import configure, write
from running import client, eventually, serving, tenuto
from tenuto_core import versioning
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.inbox import post_answer, post_labels, unread_since
from tenuto_core.ledger.keys import create_key
from tenuto_core.ledger.tables import cases, judged, labels, predictions, watches
from tenuto_core.ledger.trained import people_trained_on
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.store import read_records
from tenuto_services.monitor.reading import catch_up

CORPUS, SHIFTED = 50, 200  # the next reference is of both, so it is like the traffic only if that outweighs the corpus


def metric(api, name, **which):
    samples = (
        sample for family in text_string_to_metric_families(api.get("/metrics").text) for sample in family.samples
    )
    return next((s.value for s in samples if s.name == name and s.labels.items() >= which.items()), None)


def findings(ledger):
    """All that the monitor has stored, once it has read everything."""
    with ledger.connect() as connection:
        eventually(lambda: unread_since(connection) is None)
        return [connection.execute(table.select().order_by(*table.primary_key)).all() for table in (watches, judged)]


def read_afresh(workspace, folder):
    """The findings of one pass over a copy of the same answers and labels."""
    again = Workspace(write(folder, {"params.yaml": (workspace.root / "params.yaml").read_bytes()}))
    original, copy = (closing(sqlite3.connect(each.private("ledger.db"))) for each in (workspace, again))
    with original as source, copy as target:
        source.backup(target)
    with (ledger := open_ledger(again)).begin() as connection:
        for table in (watches, judged, cases):
            connection.execute(table.delete())
        for name in connection.scalars(select(predictions.c.id).order_by(predictions.c.number)).all():
            post_answer(connection, name, may_have_label=False)
        post_labels(connection, connection.scalars(select(labels.c.number)).all())
    catch_up(again, ledger)
    return findings(ledger)


def test_a_shift_is_noticed_and_learned_with_nobody_asking(workspace, tmp_path):
    quick = {"seeds": [0], "folds": 3, "besides_entropy": "[none]", "c": [1.0]}
    workspace = configure(workspace, retain="true", promote="true", new_labels="null", **quick)
    root, ledger = workspace.root, open_ledger(workspace)
    tenuto("-C", root, "ingest", write_voices(tmp_path / "corpus", voices(CORPUS, seed=0)))
    tenuto("-C", root, "train")
    tenuto("-C", root, "promote", "risk")
    first_data = versioning.raw_data_hash(workspace)

    with serving("-C", root, "up") as up:
        api = client(up["api"], create_key(ledger, "ward", ["predict"]))

        def send(people, ward):
            bodies = (voice_request(rows, person=f"{ward}-{i}") for i, (_, rows) in enumerate(people))
            return [api.post("/v1/risk", json=body).raise_for_status().json() for body in bodies]

        def drift():
            findings(ledger)
            return metric(api, "tenuto_alarm", model="risk", kind="drift")

        send(voices(40, seed=1), "before")
        assert drift() == 0

        shifted = voices(SHIFTED, seed=2, moved=True)
        answers = send(shifted[:10], "early")
        [monitor] = processes(up["pid"], "tenuto_services monitor")
        monitor.kill()
        answers += send(shifted[10:], "late")
        assert drift() == 1
        assert [each.pid != monitor.pid for each in processes(up["pid"], "tenuto_services monitor")] == [True]
        assert metric(api, "tenuto_retraining_running") == 0  # an alarm alone has nothing to teach

        rows = (f"{answer['prediction_id']},{label}" for answer, (label, _) in zip(answers, shifted, strict=True))
        write(tmp_path, {"labels.csv": "\n".join(["prediction_id,label", *rows])})
        assert tenuto("-C", root, "label", tmp_path / "labels.csv")["recorded"] == SHIFTED
        eventually(lambda: metric(api, "tenuto_retraining_running"))
        eventually(lambda: not metric(api, "tenuto_retraining_running"), seconds=300)
        assert metric(api, "tenuto_retrainings_total", outcome="promoted") == 1, tenuto("-C", root, "status")
        eventually(lambda: api.get("/readyz").json()["models"]["risk"] == 2)

        later = voices(100, seed=3, moved=True)
        answers = send(later, "after")
        assert sum(a.get("flag") == label for a, (label, _) in zip(answers, later, strict=True)) >= 70
        assert drift() == 0
        state = tenuto("-C", root, "status")
        assert state["models"]["risk"]["monitoring"]["drift"]["state"] == "quiet"
        assert state["services"].items() >= {"monitor": "up", "scheduler": "up"}.items()

    run, counts = state["retraining"]["last_run"], state["retraining"]["models"]["risk"]
    assert (run["number"], [(step["action"], step["trigger"]) for step in run["steps"]]) == (1, [("train", "alarm")])
    assert (counts["trained_on"], counts["new_labels"]) == (SHIFTED, 0)
    move = tenuto("-C", root, "history", "risk")[-1]
    assert (move["by"], move["skipped_gate"], move["evidence"]["verdict"]) == ("scheduler", False, "pass")
    assert move["evidence"]["people"] == (CORPUS + SHIFTED) // 5
    data = tenuto("-C", root, "lineage", answers[0]["prediction_id"])["data_hash"]
    assert first_data != data == versioning.raw_data_hash(workspace)
    learners = {(r.source, r.name) for r in read_records(workspace.data("raw")) if r.labels.split != "test"}
    assert people_trained_on(ledger, "risk", 2) == learners
    assert findings(ledger) == read_afresh(workspace, tmp_path / "afresh")
