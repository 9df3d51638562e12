"""What callers meet: generated requests, a flood, a TLS proxy, the client, and the logs that all this leaves."""

import json
import shutil
import socket
import ssl
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from endured import BODIES, VOICE, Load, processes
from hosted import PHRASES
from running import client
from tenuto import ApiError, Client, TenutoError
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_core.ledger.tables import labels, predictions
from tenuto_services.ports import free_port
from tenuto_services.supervisor import ask

CHECKOUT = Path(__file__).parents[2]


def test_the_client(clinic, up):
    rows = np.array(VOICE["rows"])
    rows[0, 0] = np.nan
    said = (Utterance("How are you?", "interviewer"), *map(Utterance, PHRASES[:5]))
    interview = Interview("a", said, Acoustics(VOICE["channels"], rows))
    with Client(up["api"], clinic.key + "\n") as api:
        assert api.ready()["models"] == {"severity": 1, "risk": 1}
        about = {"person": "p-quagga", "interviewed_at": date(2026, 1, 1), "attributes": {"age": np.int64(40)}}
        severity, risk = api.severity(interview, **about), api.risk(interview)
        assert severity["mean"] == api.severity(PHRASES[:5])["mean"]
        with api.live() as live:
            live.send(said[:2])
            both = live.send(said[2:], interview.acoustics)
        assert both["severity"]["mean"] == pytest.approx(severity["mean"], abs=1e-4)
        assert both["risk"]["probability"] == risk["probability"]
        api.label(severity["prediction_id"], score=np.int64(3))
        with pytest.raises(ApiError, match="404: id: no live interview"):
            live.send("I keep a zebra.")
        with pytest.raises(ApiError, match=r"422: audio/.* is not audio"):
            api.recording(__file__, channel="left", **about)
    first = clinic.rows(predictions)[0]
    assert (first.interviewed_at, first.attributes, clinic.rows(labels)[0].score) == (1767225600, {"age": "40"}, 3)
    with pytest.raises(TenutoError, match="cannot reach"):
        Client(f"http://127.0.0.1:{free_port(0)}", "key", patience=0).ready()


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(clinic, up, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,ignored_auth"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{up['api']}/openapi.json", "--checks", checks]
    options = ["-H", f"Authorization: Bearer {clinic.key}", "--seed", "0", "--max-examples", "50"]
    quiet = ["--generation-database", "none", "--suppress-health-check", "all", "--rate-limit", "150/s"]
    done = subprocess.run(command + options + quiet, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout


def test_at_five_times_capacity_refusals_are_quick_and_memory_is_flat(clinic, up):
    api = client(up["api"], clinic.key)
    content = json.dumps({"utterances": [{"text": f"{PHRASES[i % len(PHRASES)]} On day {i}."} for i in range(400)]})

    def send():
        started = time.perf_counter()
        response = api.post("/v1/severity", content=content)
        assert response.status_code == 200 or "Retry-After" in response.headers
        return response.status_code, time.perf_counter() - started

    def megabytes():
        return sum(each.memory_info().rss for each in processes(up["pid"], "ray::")) / 1e6

    started = time.perf_counter()
    with Load(send, send, send) as first:
        time.sleep(5)
    rate, sent, memory = 5 * len(first) / (time.perf_counter() - started), [], []
    with ThreadPoolExecutor(100) as threads:
        for _ in range(4):
            for _ in range(round(10 * rate)):
                sent.append(threads.submit(send))
                time.sleep(1 / rate)
            memory.append(megabytes())
        ready = api.get("/readyz").status_code
    results = [each.result() for each in sent]
    served, refused = ([seconds for code, seconds in results if code == wanted] for wanted in (200, 503))
    print(f"{rate:.0f} a second: {Counter(code for code, _ in results)}; MB: {np.round(memory)}")
    print(f"refusals took {np.quantile(refused, [0.5, 0.99]).round(3)} s (median, 99%)")
    assert (ready, len(refused) > len(results) / 2) == (200, True)
    assert statistics.median(refused) < statistics.median(served) / 10
    assert memory[-1] < 1.05 * memory[0]


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_endpoints_do_not_give_way_to_other_programs(up):
    assert {each.nice() for each in processes(up["pid"], "ray::ServeReplica")} == {psutil.Process().nice()}


def test_the_tls_recipe(clinic, up, tmp_path):
    port, files = free_port(0), ["-keyout", "key.pem", "-out", "certificate.pem"]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names], cwd=tmp_path, check=True
    )
    recipe = (CHECKOUT / "infra" / "nginx.conf").read_text().replace("/etc/tenuto", str(tmp_path))
    recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", up["api"])
    spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"daemon off; pid pid; events {{}} http {{ {spools} {recipe} }}")
    trusted, url = ssl.create_default_context(cafile=tmp_path / "certificate.pem"), f"https://127.0.0.1:{port}"
    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            assert Client(url, clinic.key, verify=trusted).severity(PHRASES[:5])["status"] == "scored"
            api = httpx.Client(base_url=url, verify=trusted, trust_env=False)
            assert [api.get(path).status_code for path in ("/metrics", "/docs", "/v1/live")] == [404, 200, 401]
            padded = json.dumps(BODIES["risk"]) + " " * 5_000_000
            assert api.post("/v1/risk", content=padded, headers={"Authorization": f"Bearer {clinic.key}"}).is_success
            with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
                Client(url, clinic.key, patience=0).ready()
        finally:
            nginx.terminate()


def test_a_caller_that_hangs_up_is_no_fault_of_the_server(clinic, up):
    head = f"POST /v1/severity HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {clinic.key}\r\nContent-Length: 999\r\n"
    for kind in ["application/json", "multipart/form-data; boundary=b"] * 3:
        with socket.create_connection(("127.0.0.1", httpx.URL(up["api"]).port)) as caller:
            caller.sendall(f"{head}Content-Type: {kind}\r\n\r\n--b".encode())
            time.sleep(0.3)
    assert client(up["api"], clinic.key).post("/v1/risk", json=BODIES["risk"]).is_success
    assert 'code="500"' not in ask(up["metrics"]).text


def test_the_logs_are_json_and_hold_no_text_key_or_person(clinic, up):
    api = client(up["api"], clinic.key)
    for path in ("/v1/severity", "/v1/risk", "/v1/p-quagga", "/v1/live/p-quagga/utterances?zebra"):
        api.post(path, json={"utterances": [{"text": "I keep a zebra in the pantry."}], "person": "p-quagga"})
    private = clinic.workspace.private("")
    lines = [json.loads(line) for path in private.glob("serve/*.log") for line in path.read_text().splitlines()]
    assert {200, 404, 422} <= {line["code"] for line in lines if line["message"] == "request"}
    logged = "".join(path.read_text() for path in private.rglob("*.log"))
    assert [secret for secret in ("zebra", "quagga", clinic.key) if secret in logged] == []
