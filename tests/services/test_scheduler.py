"""When the scheduler runs, and what a run leaves behind."""

import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from clinics import voices
from running import TENUTO, tenuto
from tenuto.cli.retraining import retraining_in_words
from tenuto_core.addresses import RETAINED
from tenuto_core.errors import TenutoError
from tenuto_core.interview import Acoustics, Interview
from tenuto_core.ledger.releases import record_shadow, shadows_of
from tenuto_core.ledger.retrainings import begin_run
from tenuto_features.corpus.exclusion import exclude
from tenuto_features.fingerprint import input_hash
from tenuto_services.monitor.actions import act
from tenuto_services.scheduler import cycle
from tenuto_services.status import status
from tenuto_training.release.copies import kept_bundle
from tenuto_training.scoring import load_scorer

HOUR, DAY = 3600, 86_400


def steps(run):
    return [(step["action"], step["trigger"], step["outcome"]) for step in run["steps"]]


def shadowing(ward):
    with ward.ledger.connect() as connection:
        return shadows_of(connection).get("risk")


def test_with_nothing_new_nothing_runs(ward):
    ward.set(cron='"* * * * *"', new_labels=1)
    ward.send(voices(30, seed=1, moved=True), labelled=False)
    ward.send(voices(3, seed=2), monitored=False)
    assert ward.metric('alarm{kind="drift",model="risk"}') == 1
    assert (ward.due(later=DAY), ward.run()) == ([], None)
    assert tenuto("-C", ward.workspace.root, "retrain").items() >= {"outcome": "nothing", "run": None}.items()
    assert ward.stored() == []


def test_missed_times_of_the_cron_give_one_run(ward, monkeypatch):
    ward.set(cron=f'"0 {(time.gmtime().tm_hour + 12) % 24} * * *"')
    ward.send(voices(5, seed=1))
    assert (ward.due(later=10 * HOUR), ward.due(later=13 * HOUR)) == ([], [("train", "cron")])
    monkeypatch.setattr(cycle, "time", SimpleNamespace(time=lambda: time.time() + 9 * DAY))
    assert (ward.run()["steps"][0]["labels"], ward.run()) == (5, None)
    ward.send(voices(1, seed=2))
    assert ward.due() == []


def test_enough_labels_start_a_run_that_by_default_promotes_nothing(ward):
    ward.set(on_alarm="false")
    people = voices(200, seed=2, moved=True)
    ward.send(people[:-1])
    assert (ward.due(), ward.metric('new_labels{model="risk"}')) == ([], 199)
    ward.send(people[-1:])
    assert steps(ward.run()) == [("train", "labels", "passed")]
    assert (ward.champion(), shadowing(ward), ward.due(later=DAY)) == (1, 2, [])
    assert (ward.metric('retrainings_total{outcome="passed"}'), ward.metric('new_labels{model="risk"}')) == (1, 0)
    assert "run `tenuto promote risk --version 2`" in retraining_in_words(status(ward.workspace)["retraining"])


def test_an_alarm_has_one_run_on_labels_from_after_it_began(ward):
    ward.send(voices(25, seed=1))
    shifted = voices(45, seed=2, moved=True)
    ward.send(shifted[:15] * 2)
    assert ward.metric('alarm{kind="drift",model="risk"}') == 1
    assert steps(ward.run()) == [("train", "alarm", "nothing")]  # half were repeats
    assert ward.due() == []
    ward.send(shifted[15:20])
    assert ward.run()["steps"][0].items() >= {"trigger": "alarm", "labels": 45, "version": 2}.items()

    ward.send(shifted[20:])
    assert (ward.metric('alarm{kind="drift",model="risk"}'), ward.due(later=DAY)) == (1, [])


def test_the_same_alarm_raised_anew_has_a_run_of_its_own(ward):
    ward.set(recalibrate="false")
    ward.send(voices(25, seed=1, moved=True))
    assert ward.run()["steps"][0]["trigger"] == "alarm"
    act(ward.workspace, "risk", "ack", "the study has ended")
    ward.send(voices(60, seed=2), labelled=False)
    assert status(ward.workspace)["models"]["risk"]["monitoring"]["drift"]["state"] == "quiet"
    ward.send(voices(25, seed=3, moved=True))
    assert ward.due() == [("train", "alarm")]
    ward.set(on_alarm="false")
    assert ward.due() == []


def test_a_challenger_in_doubt_shadows_until_labels_settle_it(ward):
    ward.set(promote="true", min_people=40, new_labels=60, on_alarm="false")
    ward.send(voices(60, seed=2, moved=True))
    [step] = ward.run()["steps"]
    assert (step["outcome"], step["next_look"], ward.champion(), ward.due()) == ("inconclusive", 40, 1, [])

    bundle, people = kept_bundle(ward.workspace, "risk", 2), voices(60, seed=3, moved=True)
    scorer = load_scorer(bundle)
    for name, (_, rows) in zip(ward.send(people), people, strict=True):
        interview = Interview(acoustics=Acoustics(tuple(bundle.config["channels"]), rows))
        record_shadow(ward.ledger, name, "risk", 2, scorer.predict(interview), input_hash(interview, "risk"))
    assert steps(ward.run()) == [("gate", "shadow", "promoted")]
    assert (ward.champion(), shadowing(ward), ward.due()) == (2, None, [("train", "labels")])


def test_a_worse_challenger_is_rejected_even_where_promotion_is_allowed(ward):
    ward.set(promote="true", on_alarm="false", new_labels=100)
    text = (params := ward.workspace.root / "params.yaml").read_text()
    params.write_text(text.replace("sources: []  # whose test", "sources: [own]  # whose test"))
    ward.set()
    ward.send([(1 - label, rows) for label, rows in voices(100, seed=1)])
    assert steps(ward.run()) == [("train", "labels", "rejected")]
    assert (ward.champion(), shadowing(ward), ward.due(later=DAY)) == (1, None, [])


def test_a_second_trigger_and_a_restart_give_one_run(ward):
    ward.set(new_labels=10)
    ward.send(voices(10, seed=1))
    with subprocess.Popen([*TENUTO, "-C", ward.workspace.root, "retrain"], stderr=subprocess.PIPE, text=True) as first:
        try:
            next(line for line in first.stderr if "auditing" in line)
            first.send_signal(signal.SIGSTOP)
            with pytest.raises(TenutoError, match="already running"):
                ward.run()
            assert ward.metric("retraining_running") == 1
        finally:
            for process in psutil.Process(first.pid).children(recursive=True):
                process.kill()
            first.kill()
    run = ward.run()
    assert (run["number"], run["attempts"], run["steps"][0]["version"]) == (1, 2, 2)
    assert (len(ward.stored()), ward.counts()["trained_on"]) == (10, 10)
    assert (ward.run(), ward.metric("retraining_running")) == (None, 0)


def test_a_run_that_is_killed_every_time_fails(ward):
    ward.set(new_labels=1)
    ward.send(voices(1, seed=1))
    with ward.ledger.begin() as connection:
        for _ in range(cycle.MAX_ATTEMPTS):
            begin_run(connection, [{"model": "risk", "action": "train", "trigger": "labels"}])
    assert "killed 3 times" in ward.run()["steps"][0]["cause"]
    assert (ward.metric("retraining_failed"), ward.due()) == (1, [])


def test_a_failed_run_alerts_leaves_the_champion_and_is_tried_again(ward):
    ward.set(new_labels=10, promote="true")
    ward.send(voices(10, seed=1))
    exclude(ward.workspace, spoilt := [record.id for record in ward.stored("own")], "own", undo=False)
    run = ward.run()
    assert (steps(run), "no model could train" in run["steps"][0]["cause"]) == ([("train", "labels", "failed")], True)
    assert (ward.metric("retraining_failed"), ward.champion(), shadowing(ward)) == (1, 1, None)
    assert (ward.due(), ward.due(later=HOUR)) == ([], [("train", "labels")])
    assert ward.run(asked=True)["outcome"] == "failed"
    assert (ward.due(later=HOUR), ward.due(later=2 * HOUR)) == ([], [("train", "labels")])

    exclude(ward.workspace, spoilt, "own", undo=True)
    assert ward.run(asked=True)["steps"][0]["labels"] == 10
    assert (ward.metric("retraining_failed"), ward.metric('retrainings_total{outcome="failed"}')) == (0, 2)


def test_a_version_that_cannot_be_judged_is_given_up(ward, monkeypatch):
    def broken(*_):
        raise TenutoError("it cannot be judged")

    monkeypatch.setattr(cycle, "gate_unattended", broken)
    ward.send(voices(5, seed=1))
    assert [ward.run(asked=True)["outcome"] for _ in range(cycle.MAX_LOOKS + 1)] == ["failed"] * 6 + ["nothing"]
    assert (ward.due(), ward.champion()) == ([], 1)


def test_a_busy_pipeline_is_no_failure(ward):
    ward.set(new_labels=1)
    ward.send(voices(1, seed=1))
    with ward.workspace.lock("pipeline", ""):
        assert ward.run()["outcome"] == "interrupted"
    assert (ward.metric("retraining_failed"), ward.due()) == (0, [("train", "labels")])


def test_labels_without_their_inputs_are_shown_and_start_nothing(ward):
    ward.set(new_labels=1)
    ward.send(voices(4, seed=1), retain=False)
    assert (ward.due(), ward.metric('labels_not_retained{model="risk"}')) == ([], 4)
    ward.send(voices(1, seed=2))
    shutil.rmtree(ward.workspace.private(RETAINED))
    assert (ward.run()["outcome"], ward.due(), ward.stored()) == ("nothing", [], [])
    words = retraining_in_words(status(ward.workspace)["retraining"])
    assert "risk: 5 labelled answers cannot be trained on, since their inputs were not retained" in words


def test_labels_wait_while_the_model_does_not_take_traffic(ward):
    ward.set(new_labels=1, sources="[own]")
    ward.send(voices(2, seed=1))
    assert (ward.due(), ward.run(asked=True), ward.counts()["left_out"]) == ([], None, {"not_in_sources": 2})
    ward.set(sources="[own, traffic]")
    assert (ward.due(), ward.counts()["new_labels"]) == ([("train", "labels")], 2)


@pytest.mark.parametrize("cron", ['"every sunday"', '"61 2 * * 0"', '"0 0 30 2 *"', '""', '"0 0 2 * * 0"', "5"])
def test_a_bad_cron_is_named_with_what_to_give(ward, cron):
    ward.set(cron=cron)
    with pytest.raises(TenutoError, match=r'params\.yaml: retraining\.cron: .*five fields in quotes, as in "0 2'):
        ward.run(asked=True)
