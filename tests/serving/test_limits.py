"""Repeats, floods, slow models and shadows, and what is stored and logged."""

import asyncio
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hosted import PHRASES, host, rows, stored
from planted import configure
from running import eventually
from tenuto_core.errors import InputError
from tenuto_core.ledger.keys import create_key
from tenuto_core.ledger.releases import set_shadow
from tenuto_core.ledger.tables import labels, predictions, shadow_answers
from tenuto_core.prediction import Prediction
from tenuto_serving import logs, shadowing

MARK = "I keep a zebra in the pantry at night."
BODY = {"utterances": [{"text": MARK}], "person": "p-quagga"}
ONCE = {"Idempotency-Key": "visit-1"}


class Stub:
    def __init__(self, seconds=0, error=None):
        self.seconds, self.error, self.calls = seconds, error, 0

    async def predict(self, interview, *_):
        self.calls += 1
        while self.seconds is None:
            await asyncio.sleep(0.01)
        await asyncio.sleep(self.seconds)
        if self.error:
            raise self.error
        return 1, Prediction({"mean": 1})

    async def as_shadow(self, model, version, interview):
        return (await self.predict(interview))[1]


def other_key(api):
    return {"Authorization": f"Bearer {create_key(api.backend.ledger, 'other', ['admin'])}"}


def test_a_repeated_request_gets_its_first_answer_and_is_recorded_once(api, released):
    first, second = (api.post("/v1/severity", json=BODY, headers=ONCE).json() for _ in range(2))
    assert (first, len(rows(api, predictions))) == (second, 1)
    changed = api.post("/v1/severity", json=BODY | {"person": "another"}, headers=ONCE)
    assert (changed.status_code, "different request" in changed.text) == (422, True)
    assert api.post("/v1/severity", json=BODY, headers=ONCE | other_key(api)).json() != first
    assert b"zebra" not in stored(released)

    label = {"prediction_id": first["prediction_id"], "score": 3}
    assert [api.post("/v1/labels", json=label, headers={"Idempotency-Key": "l"}).status_code for _ in "ab"] == [200] * 2
    assert len(rows(api, labels)) == 1


def test_a_repeated_upload_is_known_by_its_contents(api):
    sent = [
        api.post("/v1/severity", files={"transcript": ("a.txt", t)}, headers=ONCE) for t in (MARK, MARK, PHRASES[0])
    ]
    assert (sent[0].json(), sent[0].json()["status"], sent[2].status_code) == (sent[1].json(), "scored", 422)


def test_repeats_at_once_are_recorded_and_retained_once(workspace):
    with host(workspace, {"severity": Stub(0.2)}) as api, ThreadPoolExecutor(6) as threads:
        sent = threads.map(lambda _: api.post("/v1/severity", json=BODY | {"retain": True}, headers=ONCE), range(6))
        ids = {response.json()["prediction_id"] for response in sent}
    [row] = rows(api, predictions)
    assert (ids, [path.name for path in workspace.private("retained").iterdir()]) == ({row.id}, [row.retained])


@pytest.mark.parametrize("default", [False, True])
@pytest.mark.parametrize("asked", [None, False, True])
def test_an_input_is_stored_only_with_retain(workspace, default, asked):
    api = host(configure(workspace, retain=json.dumps(default)), {"severity": Stub()})
    api.post("/v1/severity", json=BODY | ({} if asked is None else {"retain": asked})).raise_for_status()
    kept = default if asked is None else asked
    assert (b"zebra" in stored(workspace), bool(rows(api, predictions)[0].retained)) == (kept, kept)


def test_each_key_has_its_own_rate(workspace):
    api = host(configure(workspace, requests_per_second=0.1), {"severity": Stub()})
    first, second = (api.post("/v1/severity", json=BODY) for _ in range(2))
    assert (first.status_code, second.status_code, 0 < int(second.headers["Retry-After"]) <= 10) == (200, 429, True)
    assert api.post("/v1/severity", json=BODY, headers=other_key(api)).status_code == 200


def test_a_full_queue_refuses_and_leaves_other_routes_free(workspace):
    model = Stub(None)
    with host(configure(workspace, queue=2), {"severity": model}) as api, ThreadPoolExecutor(2) as threads:
        waiting = [threads.submit(api.post, "/v1/severity", json=BODY) for _ in range(2)]
        eventually(lambda: model.calls == 2)
        refused = api.post("/v1/severity", json=BODY)
        label = api.post("/v1/labels", json={"score": 1, "person": "p", "measured_at": "2026-01-01"})
        model.seconds = 0
        assert (refused.status_code, "Retry-After" in refused.headers, label.status_code) == (503, True, 200)
        assert [each.result().status_code for each in waiting] == [200, 200]
        assert api.post("/v1/severity", json=BODY).status_code == 200
        assert 'tenuto_requests_total{code="503",route="/v1/severity"} 1.0' in api.get("/metrics").text


def test_a_model_that_hangs_times_out_and_nothing_is_recorded(workspace):
    api = host(configure(workspace, timeout_seconds=0.2), {"severity": Stub(None)})
    assert (api.post("/v1/severity", json=BODY).status_code, rows(api, predictions)) == (504, [])


@pytest.mark.parametrize(
    ("challenger", "status"),
    [(Stub(), "scored"), (Stub(error=KeyError()), "failed"), (Stub(error=InputError()), "abstained")],
)
def test_a_shadow_scores_monitored_traffic_and_its_faults_stay_its_own(workspace, challenger, status):
    api = host(workspace, {"severity": Stub()}, challenger.as_shadow)
    set_shadow(api.backend.ledger, "severity", 2)
    api.backend.shadowing.refresh()
    with api:
        _, answer = (api.post("/v1/severity", json=BODY | {"monitored": each}).json() for each in (False, True))
        [row] = eventually(lambda: rows(api, shadow_answers))
    assert (row.prediction_id, row.version, row.status) == (answer["prediction_id"], 2, status)


def test_a_shadow_that_hangs_holds_up_no_request_and_no_memory(workspace, monkeypatch):
    monkeypatch.setattr(shadowing, "MAX_WAITING", 3)
    api = host(workspace, {"severity": Stub()}, (challenger := Stub(None)).as_shadow)
    set_shadow(api.backend.ledger, "severity", 2)
    api.backend.shadowing.refresh()
    with api:
        assert [api.post("/v1/severity", json=BODY).status_code for _ in range(10)] == [200] * 10
        time.sleep(0.1)
        assert (challenger.calls, rows(api, shadow_answers)) == (3, [])


def test_logs_hold_no_text_key_or_person(workspace, caplog, monkeypatch):
    caplog.set_level(logging.INFO, logs.LOGGER)
    monkeypatch.setattr(logging.getLogger(logs.LOGGER), "handlers", [caplog.handler])
    api = host(workspace, {"severity": Stub(error=KeyError(BODY))})
    assert [api.post(path, json=BODY).status_code for path in ("/v1/severity", "/v1/quagga?zebra")] == [500, 404]
    logged = str([vars(record) for record in caplog.records if record.name == logs.LOGGER])
    assert all(words in logged for words in ("KeyError", "/v1/severity", "404"))
    assert not any(words in logged for words in ("zebra", "quagga", api.headers["Authorization"][7:]))
