"""What a run learns from, and who may judge the result."""

from dataclasses import replace

import numpy as np
import pytest

import tenuto
from clinics import voice_request, voices, write_voices
from hosted import PHRASES
from planted import CHANNELS
from releasing import patients, register, sharpened
from scheduled import OWN
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.lessons import new_lessons
from tenuto_core.ledger.releases import record_shadow
from tenuto_core.ledger.trained import people_trained_on
from tenuto_core.prediction import Prediction
from tenuto_features.audit import audit
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_services.scheduler.gathering import gather
from tenuto_training.recalibration import Recalibration
from tenuto_training.release.copies import kept_bundle
from tenuto_training.release.gate import gate
from tenuto_training.release.losses import task_of
from tenuto_training.release.promotion import promote


def gathered(ward, model="risk"):
    """The fates of the new labels."""
    ward.poll()
    with ward.ledger.connect() as connection:
        lessons = new_lessons(connection, model)
    return [fate for _, fate in gather(ward.workspace, lessons)]


def sides(records):
    return {record.name: record.labels.split for record in records}


def release(ward, bundle):
    promote(ward.workspace, bundle.model, version := register(ward.workspace, bundle), "a pilot")
    return version


def test_each_person_keeps_their_side_however_they_are_spelt(ward):
    own, new = sides(ward.stored("own")), [f"new-{i}" for i in range(10)]
    names = [*list(own)[:25], *map(str.upper, list(own)[25:]), *new]
    ward.send(voices(60, seed=1), names)
    ward.run(asked=True)
    first = sides(ward.stored())
    assert {name.lower(): split for name, split in first.items()}.items() >= own.items()
    assert [first[name] for name in new].count("test") in (1, 2, 3)

    ward.send(voices(20, seed=2), [*map(str.upper, new), *new])
    ward.run(asked=True)
    everyone = [*ward.stored("own"), *ward.stored()]
    assert len({(r.name.lower(), r.labels.split) for r in everyone}) == 60
    tested = {r.name.lower() for r in everyone if r.labels.split == "test"}
    learned = {name.lower() for _, name in people_trained_on(ward.ledger, "risk", 3)}
    assert (learned & tested, len(learned | tested)) == (set(), 60)
    assert gates_of(ward.ledger, "risk")[-1]["interviews"] == sum(r.labels.split == "test" for r in everyone)


def test_a_later_corpus_follows_traffic_or_else_overrules_it(ward, tmp_path):
    ward.send(voices(20, seed=1), names := [f"p{i}" for i in range(20)])
    ward.run(asked=True)
    drawn = sides(ward.stored())
    ingest(ward.workspace, write_voices(tmp_path / "a", voices(10, seed=2), "p"), Reading(), "a")
    assert sides(ward.stored("a")) == {name: drawn[name] for name in names[:10]}

    told = {"person": lambda i: names[10 + i].upper(), "split": lambda _: "test"}
    ingest(ward.workspace, write_voices(tmp_path / "b", voices(10, seed=3), "b", **told), Reading(), "b")
    crossed = {name for name in names[10:] if drawn[name] != "test"}
    [leak] = [finding for finding in audit(ward.workspace) if finding.code == "split_leak"]
    assert (leak.severity, {r.name for r in ward.stored() if r.id in leak.left_out}) == ("warning", crossed)
    assert gate(ward.workspace, "risk", 2)["left_out"]["trained_on"] == len(crossed) > 0

    ward.send(voices(1, seed=4))
    assert ward.run(asked=True)["steps"][0]["version"] == 3
    assert crossed.isdisjoint(name for _, name in people_trained_on(ward.ledger, "risk", 3))


def test_nobody_who_was_trained_on_is_evidence_as_a_shadow_pair(ward):
    people = voices(10, seed=1)
    ward.send(people, [f"p{i}" for i in range(10)])
    ward.run(asked=True)
    learner = next(name for name, split in sides(ward.stored()).items() if split != "test")
    for i, name in enumerate(ward.send(voices(4, seed=2), [learner, learner.upper(), "OWN-3", "stranger"])):
        record_shadow(ward.ledger, name, "risk", 2, Prediction({"probability": 0.5, "flag": False}), f"hash-{i}")
    report = gate(ward.workspace, "risk", 2)
    assert (report["shadow_pairs"], report["left_out"]["shadow_known_person"]) == (1, 3)


def test_repeated_and_corrected_labels_count_once(ward):
    people = voices(3, seed=1)
    ids = ward.send(people, ["a", "b", "c"])
    ward.post("labels", prediction_id=ids[0], label=people[0][0])
    ward.post("labels", prediction_id=ids[1], label=1 - people[1][0])
    assert ward.counts()["new_labels"] == 3
    ward.run(asked=True)

    ward.post("labels", prediction_id=ids[0], label=people[0][0])
    assert ward.run(asked=True) is None
    ward.post("labels", prediction_id=ids[2], label=1 - people[2][0])
    assert ward.counts().items() >= {"new_labels": 1, "trained_on": 2}.items()
    ward.run(asked=True)
    assert ward.counts().items() >= {"new_labels": 0, "trained_on": 3}.items()
    stored = sorted((record.name, record.labels.label) for record in ward.stored())
    assert stored == [("a", people[0][0]), ("b", 1 - people[1][0]), ("c", 1 - people[2][0])]


def test_replays_and_near_copies_of_the_corpus_are_left_out(ward):
    tested = [OWN[int(r.id.removeprefix("own-"))] for r in ward.stored("own") if r.labels.split == "test"]
    ward.send([*tested[:2], *((label, rows[:-2]) for label, rows in tested[2:5]), *voices(1, seed=1) * 2])
    assert ward.run(asked=True)["steps"][0]["labels"] == 1
    assert ward.counts()["left_out"] == {"repeated": 3, "audit": 3}
    assert sum(source == "traffic" for source, _ in people_trained_on(ward.ledger, "risk", 2)) <= 1


def test_words_and_voice_of_one_interview_stay_together(ward, words_bundle):
    release(ward, words_bundle)

    def live(texts, rows, score):
        name = ward.post("live")["id"]
        answers = ward.post(f"live/{name}/utterances", utterances=[{"text": t} for t in texts], **voice_request(rows))
        ward.post("labels", prediction_id=answers["risk"]["prediction_id"], label=int(score >= 10))
        ward.post("labels", prediction_id=answers["severity"]["prediction_id"], score=score)
        ward.poll()
        ward.api.delete(f"/v1/live/{name}").raise_for_status()

    people = voices(6, seed=1)
    live(PHRASES[:10], people[0][1], 17)
    assert (gathered(ward, "severity"), gathered(ward, "risk")) == (["new"], ["new"])
    [both] = ward.stored()
    assert (len(both.interview.turns), both.channels, both.labels.score) == (10, CHANNELS, 17)

    for _, rows in people[1:]:  # the same words, with the voice measured anew
        live(PHRASES[:10], rows, 17)
    assert gathered(ward, "risk") == ["new"] * 6
    assert [(r.person, r.labels.split) for r in ward.stored()] == [(both.person, both.labels.split)] * 6


def voice_case(person):
    score, _, rows = person
    return {"label": int(score >= 10)}, voice_request(rows), Interview(acoustics=Acoustics(CHANNELS, rows))


def words_case(person):
    score, said, _ = person
    interview = Interview(utterances=tuple(Utterance(text, "participant") for text in said))
    return {"score": score}, {"utterances": [{"text": text} for text in said]}, interview


@pytest.mark.parametrize("model", ["severity", "risk"])
def test_a_slip_of_calibration_alone_is_recalibrated(ward, model, words_bundle):
    bundle, case = (
        (kept_bundle(ward.workspace, model, 1), voice_case) if model == "risk" else (words_bundle, words_case)
    )
    slipped = sharpened(bundle, 4)
    slipped = replace(slipped, reference=slipped.reference | {"signals": {}, "abstained": 0.5})  # nothing can drift
    champion = release(ward, slipped)
    for i, (outcome, body, _) in enumerate(map(case, patients(100, seed=1))):
        ward.post(
            "labels", prediction_id=ward.post(model, **body, person=f"p{i}", retain=False)["prediction_id"], **outcome
        )

    [step] = ward.run()["steps"]
    assert step.items() >= {"action": "recalibrate", "trigger": "alarm", "version": champion + 1}.items()
    assert (step["outcome"], ward.champion(model), ward.due(), ward.stored()) == ("inconclusive", champion, [], [])
    new = kept_bundle(ward.workspace, model, champion + 1)
    assert all(np.array_equal(new.tensors[name], values) for name, values in slipped.tensors.items())
    assert ("traffic", "p99") in people_trained_on(ward.ledger, model, champion + 1)

    task, cases = task_of(new), list(map(case, patients(50, seed=2)))
    losses = []
    for alias in ("champion", "challenger"):
        loaded = tenuto.load(model, alias=alias, workspace=ward.workspace.root)
        answers = [(loaded.predict(interview), *outcome.values()) for outcome, _, interview in cases]
        scored = [(task.forecast(answer), target) for answer, target in answers if answer["status"] == "scored"]
        losses.append(
            {name: each.mean() for name, each in task.losses(*map(np.array, zip(*scored, strict=True))).items()}
        )
    before, after = losses
    assert after["loss"] < before["loss"]
    assert abs(after["calibration"]) < before["calibration"] / 2


def test_a_recalibration_neither_learns_from_the_corpus_nor_is_judged_by_its_own_people(ward):
    ward.send(OWN[:25], retain=False)
    ward.send(voices(25, seed=1), [f"OWN-{i}" for i in range(25, 50)], retain=False)
    [step] = ward.run(asked=True, recalibrate="risk")["steps"]
    assert (step["outcome"], step["cause"].endswith("not in the corpus, and there are 0")) == ("nothing", True)

    ward.send(voices(25, seed=2) * 2)
    assert ward.run(asked=True, recalibrate="risk")["steps"][0]["version"] == 2
    fitted = kept_bundle(ward.workspace, "risk", 2).lineage["recalibrated"]["people"]
    gathered(ward)
    report = gate(ward.workspace, "risk", 2)
    assert (fitted, report["people"], report["left_out"]["trained_on"]) == (25, 0, 5)


def test_two_recalibrations_are_one_and_keep_the_order_of_people():
    first, second = Recalibration(0.5, 1.0), Recalibration(1.7, -0.4)
    forecasts = np.random.default_rng(0).dirichlet(np.ones(25), 20)
    np.testing.assert_allclose(second.after(first)(forecasts), second(first(forecasts)), atol=1e-9)
    np.testing.assert_allclose(first(forecasts).sum(1), 1)
    assert np.diff([first.chance(p) for p in np.linspace(0, 1, 11)]).min() > 0
