import shutil
import time

import numpy as np
import pytest
from sqlalchemy import event

from running import tenuto
from tenuto.cli import main
from tenuto_core.distribution import describe
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger, scrub
from tenuto_core.ledger.tables import watches
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_services.monitor import reading
from tenuto_services.monitor.actions import act
from tenuto_services.monitor.reading import catch_up, read_batch
from watched import DAY, SCALE, START, calibrated

SILENT = Prediction(reasons={"too_little_speech": ""})


def alarms(findings):
    return {(alarm.signal, alarm.direction) for alarm in findings.alarms}


def figures(clinic, model="severity"):
    return clinic.health(model).groups[0].figures


@pytest.mark.parametrize(("model", "signal", "shift"), [("severity", "embedding", 2), ("risk", "entropy", -2)])
def test_an_alarm_names_its_signal_direction_and_beginning(clinic, model, signal, shift):
    start = time.time() - 80 * DAY
    for day in range(80):
        clinic.traffic(1, model, shifts={signal: shift * (day >= 50)}, interviewed_at=start + day * DAY)
        if day in (28, 49):
            assert clinic.health(model).drift.state == {28: "not_enough_data", 49: "quiet"}[day]
    [alarm] = clinic.health(model).alarms
    assert (alarm.signal, alarm.direction) == (signal, "up" if shift > 0 else "down")
    assert alarm.began == pytest.approx(start + 50 * DAY, abs=5 * DAY)


def test_abstentions_are_drift(clinic):
    for _ in range(15):
        clinic.answer(prediction=SILENT, person="unknown")
    assert alarms(clinic.health().drift) == {("abstention", "up")}


def test_trials_and_an_interview_that_is_sent_again_are_no_drift(clinic):
    clinic.traffic(50, truth=lambda _: 1, shifts={"words": 3}, monitored=False)
    unusual = clinic.prediction("severity", words=3)
    for _ in range(50):
        clinic.answer(prediction=unusual, person="p")
    health = clinic.health()
    assert (health.alarms, health.drift.count, health.calibration.count) == ([], 1, 0)


def test_quiet_does_not_outlast_the_traffic(clinic, monkeypatch):
    clinic.traffic(40, truth=calibrated)
    health, later = clinic.health(), time.time() + 91 * DAY
    assert {each.state for each in health.kinds.values()} == {"quiet"}
    monkeypatch.setattr(time, "time", lambda: later)
    assert {each.state for each in health.kinds.values()} == {"not_enough_data"}


def test_old_interviews_say_nothing_of_today(clinic):
    clinic.traffic(40, truth=calibrated, interviewed_at=time.time() - 91 * DAY)
    assert {each.state for each in clinic.health().kinds.values()} == {"not_enough_data"}


def test_a_new_version_starts_afresh_and_a_rollback_finds_its_alarm(clinic):
    clinic.traffic(30, shifts={"mean": 2})
    clinic.serve("severity", 2)
    assert clinic.health().drift.state == "not_enough_data"
    clinic.serve("severity", 1)
    assert clinic.health().drift.state == "alarm"


def test_an_ack_covers_one_shift_while_it_lasts(clinic):
    with pytest.raises(TenutoError, match="no alarm"):
        act(clinic.workspace, "severity", "ack", None)
    clinic.traffic(30, shifts={"words": 2})
    clinic.traffic(60)
    assert clinic.health().drift.state == "alarm"
    clinic.traffic(30, shifts={"words": 2})
    act(clinic.workspace, "severity", "ack", "a new script")
    states = []
    for shifts in {"words": 2}, {}, {"words": 2}:
        clinic.traffic(60, shifts=shifts)
        states.append(clinic.health().drift.state)
    act(clinic.workspace, "severity", "ack", None)
    clinic.traffic(30, shifts={"words": 2, "sd": 2})
    assert [*states, clinic.health().drift.state] == ["acknowledged", "quiet", "alarm", "alarm"]


def test_a_rebaseline_makes_the_shift_normal_and_is_recorded(clinic):
    run = lambda *words: tenuto("-C", clinic.workspace.root, "monitor", *words)  # noqa: E731
    clinic.traffic(60, shifts={"words": 2})
    assert 40 < run("rebaseline", "severity", "--reason", "a new site")["needs"] < 60
    assert clinic.health().drift.state == "not_enough_data"
    clinic.traffic(300, shifts={"words": 2})
    assert clinic.health().drift.state == "quiet"
    clinic.traffic(40)
    assert alarms(clinic.health().drift) == {("words", "down")}
    [done] = run("history", "severity")
    assert (done["action"], done["reason"], done["alarms"][0]["signal"]) == ("rebaseline", "a new site", "words")


@pytest.mark.parametrize("poor", [{"prediction": SILENT}, {"person": "unknown"}])
def test_a_new_reference_waits_for_scored_answers_of_many_people(clinic, poor):
    act(clinic.workspace, "severity", "rebaseline", None)
    for _ in range(130):
        clinic.answer(**poor)
    assert clinic.health().drift.state == "not_enough_data"
    clinic.traffic(100)
    clinic.traffic(60, shifts={"sd": 10})
    assert ("sd", "up") in alarms(clinic.health().drift)


def test_a_reference_too_small_to_alarm_is_never_quiet(clinic):
    clinic.serve("severity", 1, people=10)
    clinic.traffic(40)
    assert clinic.health().drift.state == "not_enough_data"


def test_late_and_corrected_labels_are_tested_after_an_ack(clinic):
    late, wrong = ([clinic.answer() for _ in range(60)] for _ in range(2))
    for name in wrong:
        clinic.label(prediction_id=name, score=24)
    act(clinic.workspace, "severity", "ack", None)
    for name in wrong:
        clinic.label(prediction_id=name, score=7)
    assert clinic.health().calibration.state == "quiet"
    for name in late:
        clinic.label(prediction_id=name, score=24)
    assert clinic.health().calibration.state == "alarm"


def test_the_figures_are_those_of_the_formulas(clinic):
    sure = Prediction(describe(np.array([0, 0.5, 0.5] + [0] * 22), SCALE))
    for score in (2, 5):
        clinic.label(prediction_id=clinic.answer(prediction=sure), score=score)
    for chance, label in (0.9, 1), (0.9, 0), (0.2, 0), (0.2, 0), (0.2, 1):
        clinic.label(prediction_id=clinic.answer("risk", clinic.prediction("risk", chance)), label=label)
    severity, risk = figures(clinic), figures(clinic, "risk")
    assert [severity[name] for name in ("coverage 0.9", "mae", "crps")] == [0.5, 2.5, (0.25 + 3.25) / 2]
    assert sum(severity[f"pit {tenth / 10}"] for tenth in range(6, 11)) == 1
    assert [risk[name] for name in ("brier", "sensitivity", "specificity")] == pytest.approx([1.54 / 5, 1 / 2, 2 / 3])


@pytest.mark.parametrize("model", ["severity", "risk"])
def test_calibration_alarms_once_outcomes_are_worse_than_promised(clinic, model):
    clinic.traffic(300, model, calibrated)
    assert clinic.health(model).calibration.state == "quiet"
    clinic.traffic(100, model, lambda chance: chance + (0.1 if model == "severity" else 0.3))
    assert ("outcomes", "up") in alarms(clinic.health(model).calibration)
    act(clinic.workspace, model, "ack", None)
    clinic.traffic(1, model, lambda _: 0.9)
    assert clinic.health(model).calibration.state == "acknowledged"


def test_correcting_labels_takes_back_their_alarm(clinic):
    names = [clinic.answer() for _ in range(40)]
    for scores, state in ([24] * 40, "alarm"), (clinic.random.binomial(24, 0.3, 40).tolist(), "quiet"):
        for name, score in zip(names, scores, strict=True):
            clinic.label(prediction_id=name, score=score)
        health = clinic.health()
        assert (health.calibration.state, health.calibration.count) == (state, 40)
        assert sum(health.returns.labelled.values()) == 40


def test_labels_that_come_sorted_by_score_raise_no_alarm(clinic):
    scores = {clinic.answer(): score for score in clinic.random.binomial(24, 0.3, 200).tolist()}
    for name in sorted(scores, key=scores.get):
        clinic.label(prediction_id=name, score=scores[name])
    assert clinic.health().calibration.state == "quiet"


def test_a_persons_label_serves_both_models_within_14_days_whichever_comes_first(clinic):
    clinic.label(person="early", measured_at=START, score=7)
    for person, days in ("early", 14.9), ("late", 0.6), ("far", 0):
        for model in ("severity", "risk"):
            clinic.answer(model, person=person, interviewed_at=START + days * DAY)
    clinic.health()
    for person, days, score in ("late", 1, 24), ("late", 0, 7), ("far", 15, 24):
        clinic.label(person=person, measured_at=START + days * DAY, score=score)
    assert [clinic.health(model).calibration.count for model in ("severity", "risk")] == [2, 2]
    assert (figures(clinic)["mae"], figures(clinic, "risk")["specificity"]) == (0, 1)


def test_severity_takes_no_score_from_another_scale_and_no_bare_label(clinic):
    clinic.label(prediction_id=clinic.answer(), label=1)
    clinic.serve("severity", 1, Scale.parse("phq9"))
    clinic.answer(person="p", interviewed_at=START)
    clinic.label(person="p", measured_at=START, score=7)
    assert clinic.health().calibration.count == 0


def test_the_return_of_labels_and_its_bias(clinic):
    then = time.time() - 3 * DAY
    for i in range(80):
        name = clinic.answer("risk", clinic.prediction("risk", 0.8 if i < 40 else 0.2), interviewed_at=then)
        if i < 45:
            clinic.label(prediction_id=name, label=1)
    returns = clinic.health("risk").returns
    assert (returns.labelled, returns.depends_on_prediction) == ({"positive": 40, "negative": 5}, True)
    assert returns.delay["0.5"] == pytest.approx(3 * DAY, abs=60)


@pytest.mark.parametrize("seed", range(3))
def test_batches_and_crashes_change_no_result(clinic, tmp_path, monkeypatch, seed):
    act(clinic.workspace, "risk", "rebaseline", None)
    for model, shifts in ("severity", {}), ("risk", {}), ("severity", {"sd": 1}), ("risk", {"entropy": 2}):
        clinic.traffic(120, model, lambda chance: chance + 0.05, shifts, attributes={"site": "a"})
    scrub(clinic.ledger)
    copy = Workspace(shutil.copytree(clinic.workspace.root, tmp_path / "copy"))
    catch_up(copy, whole := open_ledger(copy))
    random, save, more = np.random.default_rng(seed), reading.save_watch, True

    def saving_and_dying(*arguments):
        save(*arguments)
        if random.random() < 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(reading, "save_watch", saving_and_dying)
    while more:
        try:
            more = read_batch(clinic.workspace, clinic.ledger, int(random.integers(1, 150)))
        except KeyboardInterrupt:
            continue
    with whole.connect() as one, clinic.ledger.connect() as other:
        assert sorted(one.execute(watches.select())) == sorted(other.execute(watches.select()))


@pytest.mark.sqlite
def test_no_query_of_a_pass_a_label_or_a_scrape_scans_a_table_that_grows(clinic):
    clinic.traffic(50, truth=calibrated)
    clinic.health()
    queries = []
    event.listen(clinic.ledger, "before_cursor_execute", lambda *call: call[5] or queries.append(call[2:4]))
    clinic.label(prediction_id=clinic.answer(person="p", interviewed_at=START), score=3)
    clinic.label(person="p", measured_at=START, score=3)
    assert clinic.sample("labels_total") == 52
    with clinic.ledger.connect() as connection:
        plans = [connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all() for sql, values in queries[:]]
    steps = [step.detail for plan in plans for step in plan]
    growing = ("predictions", "labels", "judged", "lessons", "shadow_answers")
    assert any(step.startswith("SEARCH judged") for step in steps)
    assert [step for step in steps if step.startswith(tuple(f"SCAN {table}" for table in growing))] == []


def test_status_says_it_in_words(clinic, capsys):
    clinic.traffic(40, truth=calibrated, shifts={"words": -2}, interviewed_at=START, attributes={"site": "north"})
    assert main(["-C", str(clinic.workspace.root), "status"]) == 0
    said = capsys.readouterr().out
    expected = (
        "monitor is down",
        "drift: ALARM",
        "words down since 2026-01-01",
        "site north (40): ",
        "not enough data",
    )
    assert [words for words in expected if words not in said] == []
