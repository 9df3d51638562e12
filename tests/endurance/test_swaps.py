import time
from dataclasses import asdict, replace
from functools import partial

import httpx

from endured import BODIES, Load, processes
from running import client, eventually, tenuto
from tenuto_core.ledger.tables import predictions, shadow_answers
from tenuto_core.settings import EncoderSettings
from tenuto_features.text.source import resolve
from tenuto_services.supervisor import ask
from tenuto_training.release.promotion import promote, rollback

LIMIT_SECONDS = 5


def answer(api, model):
    return api.post(f"/v1/{model}", json=BODIES[model]).raise_for_status().json()


def lag(api, model, version):
    started = time.monotonic()
    eventually(lambda: answer(api, model)["model"]["version"] == version)
    return time.monotonic() - started


def traffic(api):
    return Load(*[partial(answer, api, model) for model in ("severity", "severity", "risk")])


def move_in_mlflow(up, model, version):
    body = {"name": f"clinic-{model}", "alias": "champion", "version": str(version)}
    httpx.post(f"{up['mlflow']}/api/2.0/mlflow/registered-models/alias", json=body, trust_env=False).raise_for_status()


def test_twenty_promotions_and_rollbacks_under_load_lose_no_request(clinic, up):
    api, lags = client(up["api"], clinic.key), []
    with traffic(api) as answers:
        for model in ["severity", "risk"] * 10:
            promote(clinic.workspace, model, 2, "a test")
            lags.append(lag(api, model, 2))
            rollback(clinic.workspace, model)
            lags.append(lag(api, model, 1))
    print(f"{len(lags)} moves under {len(answers)} requests; the slowest took effect in {max(lags):.1f} s")
    assert max(lags) < LIMIT_SECONDS
    assert {each["prediction_id"] for each in answers} <= {row.id for row in clinic.rows(predictions)}


def test_a_version_with_another_encoder_is_warm_before_it_answers(clinic, up, words_bundle):
    name = "paraphrase-multilingual-MiniLM-L12-v2"
    other = resolve(EncoderSettings(name=name, revision="main", pooling="mean", languages=[]))
    version = clinic.register(replace(words_bundle, config=words_bundle.config | {"encoder": asdict(other)}), name)
    before = answer(api := client(up["api"], clinic.key), "severity")
    with traffic(api):
        promote(clinic.workspace, "severity", version.version, "a test")
        print(f"another encoder took effect in {lag(api, 'severity', version.version):.1f} s")
        assert answer(api, "severity")["mean"] != before["mean"]
        rollback(clinic.workspace, "severity")
        lag(api, "severity", 1)


def test_a_move_in_mlflow_is_followed_and_shown_unless_its_version_is_corrupt(clinic, up, risk_bundle):
    api, corrupt = client(up["api"], clinic.key), clinic.register(risk_bundle, "corrupt")
    next(clinic.workspace.private("artifacts").glob(f"{corrupt.run_id}/**/*.safetensors")).write_bytes(b"")
    with traffic(api):
        move_in_mlflow(up, "risk", 2)
        lag(api, "risk", 2)
        move_in_mlflow(up, "risk", corrupt.version)
        eventually(lambda: any("version refused" in p.read_text() for p in clinic.workspace.private("serve").glob("*")))
        assert answer(api, "risk")["model"]["version"] == 2
    metrics = ask(up["metrics"]).text
    for line in (
        'releases_total{action="outside",model="risk"} 2.0',
        'champion_skipped_gate{model="risk"} 1.0',
        'champion_version{model="risk"} 3.0',
        'model_version{model="risk"} 2.0',
    ):
        assert f"tenuto_{line}" in metrics
    assert tenuto("-C", clinic.workspace.root, "rollback", "risk")["version"] == 2


def test_a_shadow_scores_beside_the_champion_and_its_death_harms_no_request(clinic, up):
    api = client(up["api"], clinic.key)
    tenuto("-C", clinic.workspace.root, "shadow", "severity", "--version", 2)
    first, *_ = eventually(lambda: answer(api, "severity") and clinic.rows(shadow_answers), 180)
    served = next(row for row in clinic.rows(predictions) if row.id == first.prediction_id)
    assert (served.version, first.version, first.numbers["mean"]) == (1, 2, served.answer["mean"])
    [shadow] = processes(up["pid"], "ServeReplica:tenuto:shadow")
    with traffic(api) as answers:
        for harm in shadow.suspend, shadow.kill:
            harm()
            enough = len(answers) + 30
            eventually(lambda enough=enough: len(answers) > enough)
    tenuto("-C", clinic.workspace.root, "shadow", "severity", "--off")
