import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import event

from hosted import PHRASES, host, release, rows
from planted import CHANNELS, voice
from running import eventually
from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.releases import Move, add_move
from tenuto_core.ledger.tables import predictions, served
from tenuto_services.monitor.reading import catch_up
from tenuto_serving.champion import Champion

BODIES = {
    "severity": {"utterances": [{"text": text} for text in PHRASES[:8]], "trajectory": True},
    "risk": {"acoustics": {"channels": CHANNELS, "rows": voice(np.random.default_rng(0), True).tolist()}},
}


def answering(champion):
    champion.refresh()
    return champion.predict(Interview())[0]


def damage(workspace, name):
    (workspace.private("bundles") / name / "weights.safetensors").write_bytes(b"")


def test_it_follows_the_ledger_and_keeps_the_old_version_over_a_corrupt_one(workspace, risk_bundle):
    champion = Champion(workspace, "risk")
    with pytest.raises(NotReadyError, match="no champion"):
        answering(champion)
    release(workspace, risk_bundle, 1)
    assert answering(champion) == 1
    assert not workspace.private("mlflow.db").exists()

    release(workspace, risk_bundle, 2)
    damage(workspace, "risk-2")
    assert (answering(champion), answering(Champion(workspace, "risk"))) == (1, 1)
    release(workspace, risk_bundle, 3)
    assert answering(champion) == 3

    add_move(open_ledger(workspace), Move("risk", "outside", None, 3, "MLflow"))
    with pytest.raises(NotReadyError, match="no champion"):
        answering(champion)


@pytest.mark.parametrize(("model", "tensor"), [("severity", "regressors.intercepts"), ("risk", "weights")])
def test_a_version_that_gives_no_numbers_is_refused(released, words_bundle, risk_bundle, model, tensor):
    champion, bundle = Champion(released, model), {"severity": words_bundle, "risk": risk_bundle}[model]
    assert answering(champion) == 1
    release(released, replace(bundle, tensors=bundle.tensors | {tensor: bundle.tensors[tensor] * np.nan}), 2)
    assert answering(champion) == 1


def test_readyz_is_truthful(workspace, risk_bundle, words_bundle):
    api = host(workspace)
    assert api.get("/readyz").status_code == 503
    release(workspace, risk_bundle, 1)
    assert api.get("/readyz").json()["models"] == {"severity": None, "risk": 1}
    release(workspace, words_bundle, 1)
    assert api.get("/readyz").json()["models"] == {"severity": 1, "risk": 1}

    damage(workspace, "risk-1")
    api.backend.models["risk"].restart()
    assert (api.get("/readyz").status_code, "risk" in api.get("/readyz").text) == (503, True)


@pytest.mark.sqlite
def test_a_ledger_that_cannot_be_written_gives_503s_until_it_can(api):
    assert api.get("/readyz").status_code == 200
    event.listen(api.backend.ledger, "checkout", lambda raw, *_: raw.execute("PRAGMA busy_timeout=10"))
    with closing(sqlite3.connect(api.backend.ledger.url.database)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        refused = api.post("/v1/risk", json=BODIES["risk"])
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert [api.get(path).status_code for path in ("/metrics", "/readyz")] == [200, 503]
    with api:
        eventually(lambda: api.get("/readyz").is_success)
        assert 'tenuto_requests_total{code="503",route="/v1/risk"} 1.0' in api.get("/metrics").text


def test_readyz_needs_the_ledger(api, monkeypatch):
    assert api.get("/readyz").status_code == 200
    monkeypatch.setattr(Champion, "refresh", lambda _: None)
    served.drop(api.backend.ledger)
    assert (api.get("/readyz").status_code, "ledger" in api.get("/readyz").text) == (503, True)


@pytest.mark.parametrize("model", BODIES)
def test_past_a_confidence_threshold_a_model_abstains_and_drift_is_still_measured(
    api, released, words_bundle, risk_bundle, model
):
    sure = api.post(f"/v1/{model}", json=BODIES[model]).json()
    bundle = {"severity": words_bundle, "risk": risk_bundle}[model]
    for version, slack in (2, 1e-6), (3, -1e-6):
        limit = {"max_sd": sure["sd"] + slack} if "sd" in sure else {"min_confidence": sure["probability"] - slack}
        release(released, replace(bundle, config=bundle.config | limit), version)
        answer = api.post(f"/v1/{model}", json=BODIES[model]).json()
    assert [row.status for row in rows(api, predictions)] == ["scored", "scored", "abstained"]
    assert answer.keys() == {"prediction_id", "model", "status", "reasons"}
    assert answer["reasons"][0].startswith("too_uncertain")
    catch_up(released, api.backend.ledger)
    signal = "sd" if "sd" in sure else "probability"
    assert f'tenuto_drift_score{{model="{model}",signal="{signal}",version="3"}}' in api.get("/metrics").text
