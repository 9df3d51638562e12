import shutil

import pytest

from hosted import PHRASES, rows
from tenuto_core.ledger.keys import create_key
from tenuto_core.ledger.tables import labels, predictions, views
from tenuto_core.prediction import Prediction
from tenuto_services.monitor.reading import catch_up
from watched import START, Clinic

SAID = {"utterances": [{"text": "Um."}, *({"text": text} for text in PHRASES[3::6])]}


def queue(api, **selection):
    catch_up(api.backend.workspace, api.backend.ledger)
    return api.get("/v1/cases", params=selection).json()


def test_the_queue_has_every_doubt_and_a_sample_of_the_sure(api):
    clinic = Clinic(api.backend.workspace)
    for chance in (0.9, 0.9, 0.3, *[0.05] * 400):
        clinic.answer("risk", clinic.prediction("risk", chance))
    clinic.answer(prediction=Prediction({"score": 23}, {"too_uncertain": "it is"}))
    clinic.answer("risk", clinic.prediction("risk", 0.9), monitored=False)
    waiting = queue(api)["waiting"]
    assert waiting == {"above_cutoff": 2, "uncertain": 1, "abstained": 1, "sample": pytest.approx(40, abs=28)}
    pages = [queue(api, limit=3)]
    while pages[-1]["next"]:
        pages.append(queue(api, limit=3, before=pages[-1]["next"]))
    names = [case["prediction_id"] for page in pages for case in page["cases"]]
    assert len(names) == len(set(names)) == sum(waiting.values())
    [withheld] = api.get(f"/v1/cases/{names[0]}").json()["answers"]
    assert (withheld["status"], "score" in withheld) == ("abstained", False)


def test_key_utterances_have_words_only_while_they_are_retained(api):
    whole = api.post("/v1/severity", json=SAID | {"trajectory": True, "retain": True}).json()
    api.post("/v1/severity", json=SAID)
    bare, kept = (f"/v1/cases/{case['prediction_id']}" for case in queue(api)["cases"])
    trace = api.get(bare).json()["answers"][0]["trace"]
    assert trace["mean"] == pytest.approx([step["mean"] for step in whole["trajectory"]], abs=0.051)
    assert trace["key_utterances"] == whole["key_utterances"]
    keys = api.get(kept).json()["answers"][0]["trace"]["key_utterances"]
    assert keys and all(key["text"] == SAID["utterances"][key["index"]]["text"] for key in keys)
    shutil.rmtree(api.backend.workspace.private("retained"))
    assert api.get(kept).json()["answers"][0]["trace"] == trace
    assert [row.by for row in rows(api, views)] == ["test"] * 3


def test_a_live_interview_is_one_case_with_one_trace(api):
    path = f"/v1/live/{api.post('/v1/live').json()['id']}"
    for said in SAID["utterances"]:
        api.post(f"{path}/utterances", json={"utterances": [said]}).raise_for_status()
    api.delete(path)
    assert sum(case["model"]["name"] == "severity" for case in queue(api)["cases"]) == 1
    assert [len(row.trace["mean"]) for row in rows(api, predictions) if row.trace] == [len(SAID["utterances"])]


def test_only_a_questionnaire_is_a_label_and_only_of_its_own_interview(api):
    clinic, unwell = Clinic(api.backend.workspace), {"interviewed_at": START}
    case = clinic.answer(prediction=clinic.prediction("severity", 0.7), person="p", **unwell)
    same = clinic.answer("risk", clinic.prediction("risk", 0.9), person="p", **unwell)
    for about in {"person": "q", **unwell}, unwell, {"person": "p"}:
        clinic.answer("risk", **about)
    queue(api)
    api.get(f"/v1/cases/{case}")
    path, wrong = f"/v1/cases/{case}/reviews", [{"verdict": "override"}, {"verdict": "agree", "score": 3}]
    assert {api.post(path, json=body).status_code for body in (*wrong, {"verdict": "score", "score": 25})} == {422}
    for body in {"verdict": "agree"}, {"verdict": "override", "positive": False}, {"verdict": "score", "score": 0}:
        assert rows(api, labels) == []
        api.post(path, json=body).raise_for_status()
    assert [(row.prediction_id, row.score) for row in rows(api, labels)] == [(case, 0), (same, 0)]
    assert [each["prediction_id"] for each in queue(api, open=False)["cases"]] == [same, case]
    assert [review["value"] for review in api.get(f"/v1/cases/{case}").json()["reviews"]] == [None, 0, 0]


@pytest.mark.parametrize("doubt", ["unseen", "labelled", "two interviews"])
def test_a_score_leaves_the_other_answer_alone_when_in_doubt(api, doubt):
    clinic, about = Clinic(api.backend.workspace), {"person": "p", "interviewed_at": START}
    other = clinic.answer("risk", clinic.prediction("risk", 0.9), **about)
    case = clinic.answer(prediction=clinic.prediction("severity", 0.7), **about)
    if doubt == "labelled":
        clinic.label(prediction_id=other, score=20)
    if doubt == "two interviews":
        clinic.answer(**about)
    queue(api)
    if doubt != "unseen":
        assert len(api.get(f"/v1/cases/{case}").json()["answers"]) == 1 + (doubt == "labelled")
    api.post(f"/v1/cases/{case}/reviews", json={"verdict": "score", "score": 2}).raise_for_status()
    assert [row.prediction_id for row in rows(api, labels) if row.score == 2] == [case]
    assert other in [each["prediction_id"] for each in queue(api)["cases"]]


def test_it_needs_the_scope(api):
    headers = {"Authorization": f"Bearer {create_key(api.backend.ledger, 'ward', ['predict', 'label'])}"}
    asked = ("GET", ""), ("GET", "/a"), ("POST", "/a/reviews")
    assert {api.request(method, f"/v1/cases{path}", headers=headers).status_code for method, path in asked} == {403}
