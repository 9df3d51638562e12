import json
import re

import numpy as np
import pytest

from planted import CHANNELS, voice
from tenuto_core.ledger.keys import create_key, revoke_key
from tenuto_core.ledger.tables import predictions
from tenuto_serving.guard import MAX_BODY_BYTES

ACOUSTICS = {"channels": CHANNELS, "rows": voice(np.random.default_rng(0), positive=True).tolist()}


@pytest.fixture
def ledger(api):
    return api.backend.ledger


def detail(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_an_answer_is_in_the_ledger(api, ledger):
    body = {"acoustics": ACOUSTICS, "person": 17, "interviewed_at": "2026-01-01", "attributes": {"age": 40}}
    answer = api.post("/v1/risk", json=body).json()
    with ledger.connect() as connection:
        row = connection.execute(predictions.select()).one()
    assert answer == {"prediction_id": row.id, **row.answer}
    assert (answer["flag"], row.person, row.interviewed_at, row.attributes) == (True, "17", 1767225600, {"age": "40"})


def test_a_label_must_be_about_the_same_person(api):
    answer = api.post("/v1/risk", json={"acoustics": ACOUSTICS, "person": "a"}).json()
    label = {"prediction_id": answer["prediction_id"], "label": 1}
    assert "person" in detail(api.post("/v1/labels", json=label | {"person": "b"}), 422)
    assert api.post("/v1/labels", json=label | {"person": "a"}).status_code == 200


def test_an_answer_that_cannot_be_recorded_is_not_sent(api, ledger):
    with ledger.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE predictions RENAME TO gone")
    assert "probability" not in detail(api.post("/v1/risk", json={"acoustics": ACOUSTICS}), 503)


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("severity", "{", "body"),
        ("severity", "[]", "body"),
        ("severity", {}, "utterances"),
        ("severity", {"utterances": [{"txt": "secret"}]}, "utterances.0.text"),
        ("severity", {"utterances": [{"text": 5}]}, "utterances.0.text"),
        ("severity", '{"utterances": [{"text": "secret \\ud800"}]}', "utterances.0.text"),
        ("severity", '{"utterances": [{"text": "secret", "start": NaN}]}', "utterances.0.start"),
        ("severity", {"utterances": [{"text": "secret"}] * 5001}, "utterances"),
        ("severity", {"utterances": [{"text": "secret" * 50_000}] * 2}, "utterances"),
        ("severity", {"utterances": [], "retian": True}, "retian"),
        ("severity", {"utterances": [], "retain": "yes"}, "retain"),
        ("severity", {"utterances": [{"text": "secret", "speaker": name} for name in "AB"]}, "participant"),
        ("risk", {"acoustics": {"channels": ["a", "b"], "rows": [[1, 2], [1]]}}, "acoustics.rows.1"),
        ("risk", {"acoustics": {"channels": ["a"], "rows": [["secret"]]}}, "acoustics.rows.0.0"),
        ("risk", {"acoustics": {"channels": ["a"], "rows": [[1]]}}, "acoustics.channels"),
        ("risk", {"acoustics": {"channels": ["a", "a"], "rows": []}}, "acoustics"),
        ("labels", {"prediction_id": "x"}, "`score` or `label`"),
        ("labels", {"score": 3, "person": "p"}, "measured_at"),
        ("labels", {"score": 3, "prediction_id": "unknown"}, "prediction_id"),
        ("labels", {"score": 25, "person": "p", "measured_at": "2026-01-01"}, "score"),
        ("labels", {"score": 10**400, "person": "p", "measured_at": "2026-01-01"}, "score"),
        ("labels", {"score": True, "person": "p", "measured_at": "2026-01-01"}, "score"),
        ("labels", {"score": 12, "label": 0, "person": "p", "measured_at": "2026-01-01"}, "label"),
    ],
)
def test_a_malformed_body_names_its_field_and_repeats_no_text(api, route, body, field):
    message = detail(api.post(f"/v1/{route}", content=body if isinstance(body, str) else json.dumps(body)), 422)
    assert field in message
    assert "secret" not in message


def table(header, rows):
    return "\n".join(",".join(map(str, row)) for row in [header, *rows])


def test_an_upload_gets_the_answer_of_the_same_json(api, ledger):
    said = "".join(f"Dr Lee: And then?\nSam: Answer {i}.\n" for i in range(30))
    rows = [row for theirs in ACOUSTICS["rows"] for row in ([0] * len(CHANNELS), theirs)]
    files = {"transcript": ("visit.txt", said.encode("utf-16")), "acoustics": ("voice.csv", table(CHANNELS, rows))}
    fields = {"interviewers": ["Dr Lee", "Nurse"], "person": "007", "monitored": "False", "attributes": '{"site": "N"}'}
    uploaded = api.post("/v1/risk", files=files, data=fields).json()
    with ledger.connect() as connection:
        row = connection.execute(predictions.select()).one()
    assert (row.person, row.monitored, row.attributes) == ("007", False, {"site": "N"})
    assert uploaded["probability"] == api.post("/v1/risk", json={"acoustics": ACOUSTICS}).json()["probability"]


@pytest.mark.parametrize(
    ("route", "files", "fields", "message"),
    [
        ("severity", {"file": ("a.txt", "x")}, {}, "transcript: upload a file"),
        ("severity", {"transcript": (None, "secret")}, {}, "transcript: send a file"),
        ("severity", {"transcript": ("a.txt", "A: secret\nB: secret")}, {}, "participant, of 'A', 'B'"),
        ("severity", {"transcript": ("a.srt", "1\n0:01 -> 0:02\nsecret")}, {}, "transcript/a.srt, line 2"),
        ("severity", {"transcript": ("a.txt", "secret")}, {"persn": "p"}, "persn"),
        ("severity", {"transcript": ("a.txt", "secret")}, {"monitored": "maybe"}, "monitored"),
        ("severity", {"transcript": ("a.txt", "secret")}, {"person": ["a", "b"]}, "person: it is given twice"),
        ("severity", {"transcript": ("a.txt", "secret"), "acoustics": ("a.csv", "")}, {}, "acoustics"),
        ("risk", {"acoustics": ("a.csv", "time,pitch\n0,1")}, {}, "aligned to a transcript"),
    ],
)
def test_a_faulty_upload_names_its_cause(api, route, files, fields, message):
    found = detail(api.post(f"/v1/{route}", files=files, data=fields), 422)
    assert (message in found, "secret" in found) == (True, False)


def test_a_form_is_told_of_the_content_type(api):
    assert "Content-Type" in detail(api.post("/v1/risk", data={"acoustics": "x"}), 415)


def test_a_body_past_the_limit_is_refused(api):
    assert "limit" in detail(api.post("/v1/risk", content=b" " * (MAX_BODY_BYTES + 1)), 413)


def test_keys_are_checked_before_the_body(api, ledger):
    def post(authorization):
        return api.post("/v1/risk", content="{", headers={"Authorization": authorization})

    labeller = create_key(ledger, "labeller", ["label"])
    assert "`predict`" in detail(post(f"Bearer {labeller}"), 403)
    revoke_key(ledger, "labeller")
    for authorization in ("", "Bearer", "Bearer wrong", f"Bearer {labeller}"):
        assert "Bearer KEY" in detail(post(authorization), 401)


def test_open_routes_need_no_key(api):
    del api.headers["Authorization"]
    assert api.get("/healthz").status_code == 200
    page = api.get("/docs").text
    files = re.findall(r'(?:src|href)="(.*?)"', page)
    assert ("://" in page, [api.get(path).status_code for path in files]) == (False, [200] * 3)
    kinds = api.get("/openapi.json").json()["paths"]["/v1/severity"]["post"]["requestBody"]["content"]
    assert kinds.keys() == {"application/json", "multipart/form-data"}
