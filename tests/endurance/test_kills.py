import json
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count

import psutil
import pytest

from endured import BODIES, VOICE, Load, processes
from hosted import PHRASES
from running import TENUTO, eventually, stop
from tenuto import Client
from tenuto_core.ledger.tables import predictions
from tenuto_services.ports import free_port
from tenuto_services.supervisor import ask

PATIENCE = 150


@contextmanager
def started(workspace, port):
    command = [*TENUTO, "-C", workspace.root, "up", "--port", str(port), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield json.loads(child.stdout.readline()) | {"pid": child.pid}
        finally:
            if child.poll() is None:
                stop(child, child.terminate)


def kill(victims):
    assert victims
    for victim in victims:
        with suppress(psutil.NoSuchProcess):
            victim.kill()
    psutil.wait_procs(victims[:1], 10)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def goes_on(answers):
    so_far = len(answers)
    eventually(lambda: {each["model"]["name"] for each in answers[so_far + 4 :]} == {"severity", "risk"}, PATIENCE)


def test_each_answer_is_in_the_ledger_once_whatever_is_killed(clinic):
    port, visits = free_port(0), count()
    api = Client(f"http://127.0.0.1:{port}", clinic.key, patience=PATIENCE)
    senders = [
        lambda: api.severity(BODIES["severity"]["utterances"], person=str(next(visits))),
        lambda: api.risk(VOICE, person=str(next(visits))),
    ]
    spoken = iter(PHRASES)
    with Load(*senders * 2) as answers:
        with started(clinic.workspace, port) as up:
            live = api.live()
            for words in ("tenuto:severity", "tenuto:risk", "tenuto:api", "mlflow", "tenuto_services registry"):
                goes_on(answers)
                live.send(next(spoken))
                kill(eventually(lambda words=words: processes(up["pid"], words)))
            goes_on(answers)
            eventually(lambda: ask(f"{up['mlflow']}/health"), PATIENCE)
            kill([psutil.Process(up["pid"]), *processes(up["pid"])])

        clinic.workspace.private("mlflow.db").write_bytes(b"no database" * 1000)
        for path in clinic.workspace.private("").glob("mlflow.db-*"):
            path.unlink()
        clinic.workspace.private("artifacts").rename(clinic.workspace.private("unreachable"))
        with started(clinic.workspace, port) as up:
            goes_on(answers)
            last, whole = live.send(next(spoken))["severity"], api.severity(PHRASES[:6])
            assert (ask(f"{up['mlflow']}/health"), last["mean"]) == (None, pytest.approx(whole["mean"]))
            answers.stop()

    recorded = [row for row in clinic.rows(predictions) if row.person]
    print(f"{len(answers)} answers were received, and {len(recorded)} recorded")
    assert set(Counter(row.person for row in recorded).values()) == {1}
    assert {row.id: {"prediction_id": row.id, **row.answer} for row in recorded} == {
        each["prediction_id"]: each for each in answers
    }


def test_replicas_follow_their_settings_and_none_outlives_a_killed_up(workspace):
    params = workspace.root / "params.yaml"
    params.write_text(params.read_text().replace("risk: {min: 1, max: 1}", "risk: {min: 2, max: 3}"))
    with started(workspace, port := free_port(0)) as up:
        family, agents = processes(up["pid"]), processes(up["pid"], "Agent")  # Ray's agents take a minute to end
        assert len(processes(up["pid"], "tenuto:risk")) == 2
        kill([psutil.Process(up["pid"])])
        try:
            with started(workspace, port) as again:
                assert ask(f"{again['api']}/healthz")
            eventually(lambda: not any(map(is_alive, set(family) - set(agents))))
        finally:
            kill(family)
