"""One workspace's life on a cluster. Each test begins where the one before it ended."""

import secrets
import signal
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from cared import dvc, holders, run
from clinics import voice_request, voices, write_voices
from clustered import is_ready, service
from endured import BODIES, Load, processes
from planted import configure, write, write_plain_corpus
from running import TENUTO, client, eventually, tenuto
from scheduled import QUICK
from tenuto_core import versioning
from tenuto_core.addresses import RETAINED, TUNE
from tenuto_core.ledger import open_ledger, turn
from tenuto_core.ledger.inbox import unread_since
from tenuto_core.ledger.retrainings import latest_runs
from tenuto_core.ledger.tables import predictions
from tenuto_core.storage import stored
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.store import read_records
from tenuto_services.scheduler.relay import relayed
from tenuto_services.scheduler.triggers import LOCK
from tenuto_services.supervisor import ask
from tenuto_training.registry import Registry

CORPUS, SHIFTED = 50, 200
SETTINGS = {"retain": "true", "promote": "true", "new_labels": "null", "ray_from": 5, "epochs": 30, **QUICK}


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    workspace = configure(create_workspace(folder / f"clinic-{secrets.token_hex(2)}"), **SETTINGS)
    with ExitStack() as stack:
        yield SimpleNamespace(folder=folder, workspace=workspace, root=workspace.root, services={}, stack=stack)


def clone(site, name):
    run(site.folder, "git", "clone", "--quiet", site.root, name)
    dvc(site.folder / name, "pull")
    return Workspace(site.folder / name)


def recorded(site):
    with open_ledger(site.workspace).connect() as connection:
        return {row.id for row in connection.execute(predictions.select())}


def runs_of(site, model):
    runs = Registry(site.workspace).runs(model)
    return runs.client.search_runs([runs.experiment()])


def test_training_loses_no_trial_when_the_worker_node_is_killed(site, cluster):
    tenuto("-C", site.root, "ingest", write_voices(site.folder / "voices", voices(CORPUS, seed=0)))
    words = write_plain_corpus(site.folder / "words", 60)
    (words / "acoustics.csv").unlink()
    tenuto("-C", site.root, "ingest", words, "--source", "words")

    def trials_on_the_worker():
        assert training.poll() is None, "it ended before the worker had a trial"
        return processes(cluster.worker.process.pid, "ray::ImplicitFunc.train")

    with subprocess.Popen([*TENUTO, "-C", site.root, "train"]) as training:
        eventually(trials_on_the_worker, 400)
        cluster.worker.kill()
        cluster.worker.start()
    assert training.returncode == 0
    assert "Trial task failed" in (
        site.workspace.private("pipeline.log").read_text() + site.workspace.private("ray.log").read_text()
    )

    for model in ("severity", "risk"):
        runs = runs_of(site, model)
        trials = [run.data.tags["trial"] for run in runs if "trial" in run.data.tags]
        assert ({run.info.status for run in runs}, len(set(trials))) == ({"FINISHED"}, len(trials))
        assert trials and tenuto("-C", site.root, "promote", model)["version"] == 1
    assert stored(site.workspace, TUNE).written() == {}
    assert not any(site.workspace.private(name).exists() for name in ("ledger.db", "mlflow.db", "bundles"))


def test_a_fresh_clone_recomputes_nothing(site):
    fresh, before = clone(site, "fresh"), len(runs_of(site, "severity") + runs_of(site, "risk"))
    trained = tenuto("-C", fresh.root, "train")
    assert [(each["status"], each["version"]) for each in trained] == [("unchanged", 1)] * 2
    ran = [line for line in fresh.private("pipeline.log").read_text().splitlines() if line.startswith("Running stage")]
    assert (ran, len(runs_of(site, "severity") + runs_of(site, "risk"))) == (["Running stage 'code':"], before)


def test_serve_deploy_takes_the_config_and_each_service_runs_alone(site, cluster):
    site.url = cluster.deploy(site.workspace)
    site.key = tenuto("-C", site.root, "keys", "create", "ward", "--scope", "admin")["key"]
    site.api, site.clones = client(site.url, site.key), [clone(site, name) for name in ("first", "second")]
    for name, folders in {
        "registry": [write(site.folder / "bare-0", {"params.yaml": (site.root / "params.yaml").read_bytes()})],
        "monitor": [site.folder / "bare-0", site.root],
        "scheduler": [each.root for each in site.clones],
    }.items():
        site.services[name] = [site.stack.enter_context(service(folder, name))["url"] for folder in folders]

    answers = [site.api.post(f"/v1/{model}", json=body | {"monitored": False}).json() for model, body in BODIES.items()]
    assert [(answer["status"], answer["model"]["version"]) for answer in answers] == [("scored", 1)] * 2
    state = tenuto("-C", site.root, "status")
    assert state["services"].items() >= dict.fromkeys(("serving", "registry", "monitor", "scheduler"), "up").items()
    assert [model["serving"] for model in state["models"].values()] == [1, 1]
    site.api.post("/console/sign-in", data={"key": site.key})
    assert site.api.get("/console/models").text.count("1 in MLflow") == 2
    assert [f for f in tenuto("-C", site.root, "doctor") if f["state"] == "error"] == []


def test_with_the_database_down_a_503_is_quick_and_service_resumes(site, postgresql):
    def refusals():
        for send in (lambda: site.api.post("/v1/risk", json=body), lambda: site.api.get("/readyz")):
            started, response = time.monotonic(), send()
            assert (response.status_code, "Retry-After" in response.headers) == (503, True)
            assert "ledger" in response.text and str(postgresql.port) not in response.text
            assert time.monotonic() - started < 10  # and not a request's own time limit, or TCP's

    body, probes = BODIES["risk"] | {"monitored": False}, [url for urls in site.services.values() for url in urls]
    before = recorded(site)
    postgresql.signal(signal.SIGSTOP)  # as when its machine hangs
    try:
        refusals()
    finally:
        postgresql.signal(signal.SIGCONT)
    postgresql.kill()
    try:
        refusals()
        eventually(lambda: not any(map(is_ready, probes)))
        assert [ask(f"{url}/healthz").status_code for url in (site.url, *probes)] == [200] * 6
        cause = tenuto("-C", site.root, "status", code=1)
        assert "the ledger cannot be used" in cause and postgresql.password not in cause
    finally:
        postgresql.start()
    eventually(lambda: all(map(is_ready, (site.url, *probes))))
    assert recorded(site) | {site.api.post("/v1/risk", json=body).json()["prediction_id"]} == recorded(site) > before


def test_no_acknowledged_answer_is_lost_with_the_worker_node(site, cluster):
    def send():
        time.sleep(0.05)
        try:
            response = impatient.post("/v1/severity", json=BODIES["severity"] | {"monitored": False})
        except httpx.TransportError:
            return None
        return response.json()["prediction_id"] if response.is_success else None

    (impatient := client(site.url, site.key)).timeout = 5
    assert processes(cluster.worker.process.pid, "ServeReplica:tenuto:")
    with Load(send, send) as answers:
        eventually(lambda: sum(map(bool, answers)) > 10)
        cluster.worker.kill()
        eventually(lambda: None in answers)
        cluster.worker.start()
        until_then = len(answers)
        eventually(lambda: sum(map(bool, answers[until_then + 2 :])) > 10, 240)
    assert set(filter(None, answers)) <= recorded(site)
    assert set(filter(None, answers)) and len(stored(site.workspace, RETAINED).names()) >= len(recorded(site))


def test_a_shift_ends_in_one_retraining_and_a_new_champion(site):
    def send(people, ward):
        bodies = (voice_request(rows, person=f"{ward}-{i}") for i, (_, rows) in enumerate(people))
        return [site.api.post("/v1/risk", json=body).raise_for_status().json() for body in bodies]

    def ended():
        with ledger.connect() as connection:
            return [run for run in latest_runs(connection, 5) if run.ended_at]

    def read_to_the_end():
        with ledger.connect() as connection:
            return unread_since(connection) is None

    ledger, shifted = open_ledger(site.workspace), voices(SHIFTED, seed=2, moved=True)
    eventually(lambda: is_ready(site.url), 240)
    send(voices(40, seed=1), "before")
    answers = send(shifted, "shifted")
    eventually(read_to_the_end)
    assert 'tenuto_alarm{kind="drift",model="risk"} 1.0' in site.api.get("/metrics").text

    rows = (f"{answer['prediction_id']},{label}" for answer, (label, _) in zip(answers, shifted, strict=True))
    tenuto(
        "-C",
        site.root,
        "label",
        write(site.folder, {"labels.csv": "\n".join(["prediction_id,label", *rows])}) / "labels.csv",
    )
    [retraining] = eventually(ended, 600)
    assert (retraining.outcome, retraining.attempts) == ("promoted", 1), retraining
    eventually(lambda: site.api.get("/readyz").json()["models"]["risk"] == 2)

    state = tenuto("-C", site.root, "status")
    assert state["retraining"]["last_run"]["number"] == 1
    assert state["retraining"]["models"]["risk"]["trained_on"] == SHIFTED
    assert [(v["version"], v["aliases"]) for v in tenuto("-C", site.root, "models") if v["name"] == "risk"] == [
        (1, []),
        (2, ["challenger", "champion"]),
    ]
    assert sorted(len(read_records(each.data("raw"))) for each in site.clones) == [CORPUS + 60, CORPUS + 60 + SHIFTED]


def test_an_erasure_reaches_the_schedulers_clones_and_the_idle_one_catches_up(site):
    def holds_them(workspace):
        return holders(workspace.root / "data", workspace.root / ".dvc/cache", needles=['"shifted-17"'])

    assert any(map(holds_them, site.clones))
    erased = tenuto("-C", site.root, "erase", "shifted-17", "--yes")
    assert (erased["answers"], erased["inputs"]) == (1, 1)
    eventually(lambda: all(each.private("erased-here").exists() for each in site.clones), 300)
    assert not any(map(holds_them, site.clones))
    for each in site.clones:  # as when it next retrains
        with turn(each, LOCK, "busy", wait=60), relayed(each):
            assert not holds_them(each)
    assert len({versioning.raw_data_hash(each) for each in site.clones}) == 1
    assert {len(read_records(each.data("raw"))) for each in site.clones} == {CORPUS + 60 + SHIFTED - 1}
    remote = stored(site.workspace, "dvc")
    assert not any(b'"shifted-17"' in (remote / name).read_bytes() for name in remote.written())
