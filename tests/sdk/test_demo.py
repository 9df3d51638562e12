"""The demo, run outside the checkout from a wheel, with every connection that would leave the machine refused."""

import json
import os
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from browsing import chromium, needs_chromium, overflows, sign_in
from planted import write
from running import TENUTO, client, eventually, serving, tenuto, text_body, voice_body
from scraping import INFRA, needs_prometheus, prometheus
from tenuto import load, read_interview
from tenuto_features.text.backends import load_encoder
from tenuto_services.supervisor import ask

CHECKOUT = Path(__file__).parents[2]
WATCH = """
import sys

LOCAL = (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0")

def refuse_outside(event, arguments):
    if event not in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        return
    address = arguments if event == "socket.getaddrinfo" else arguments[1]
    if isinstance(address, tuple) and address[0] not in LOCAL:
        with open(%r, "a") as log:
            print(event, address, sys.argv, file=log)
        raise OSError("only loopback is allowed")

sys.addaudithook(refuse_outside)
"""


def install(folder, requirement):
    """Into a new environment that borrows this one's libraries, but not its Tenuto."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", requirement], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "tenuto"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, minilm):
    folder = tmp_path_factory.mktemp("demo")
    load_encoder(minilm)  # the one download
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True, capture_output=True)
    program = install(folder / "venv", next(folder.glob("*.whl")))
    (folder / "sitecustomize.py").write_text(WATCH % str(folder / "outside.log"))
    # Some libraries keep quiet by themselves under CI and pytest, so nothing of this environment may tell them.
    environment = {
        name: os.environ[name] for name in ("HOME", "PATH", "HF_HOME", "XDG_CACHE_HOME") if name in os.environ
    }
    environment |= {
        "PYTHONPATH": str(folder),
        "HF_HUB_OFFLINE": "1",
        "MLFLOW_TRACKING_URI": "http://127.0.0.1:1",
        "RAY_ADDRESS": "127.0.0.1:1",
    }
    with serving("demo", program=[program], cwd=folder, env=environment) as shown:
        yield shown | {
            "root": folder / "tenuto-demo",
            "outside": folder / "outside.log",
            "run": partial(tenuto, program=[program], env=environment),
        }


def test_both_models_found_the_planted_signal(demo):
    assert [answer["status"] for answer in demo["answers"].values()] == ["scored", "scored"]
    assert client(demo["api"], demo["key"]).post("/v1/severity", json=demo["request"]).json()["score"] >= 10


@pytest.mark.parametrize(
    ("model", "body", "figure"), [("severity", text_body, "mean"), ("risk", voice_body, "probability")]
)
def test_every_interface_gives_the_same_answer(demo, model, body, figure):
    path = demo["root"] / "data" / "synthetic" / "9120_P"
    interview = read_interview(path)
    over_http = client(demo["api"], demo["key"]).post(f"/v1/{model}", json=body(interview)).json()
    [command] = tenuto("-C", demo["root"], "predict", model, path)
    python = load(model, workspace=demo["root"]).predict(interview)
    ends = {"transcript": "TRANSCRIPT"} | ({"acoustics": "COVAREP"} if model == "risk" else {})
    files = {field: (f"{end}.csv", (path / f"9120_{end}.csv").read_bytes()) for field, end in ends.items()}
    uploaded = client(demo["api"], demo["key"]).post(f"/v1/{model}", files=files).json()
    assert command.keys() == python.keys() == over_http.keys() - {"prediction_id"} | {"id"}
    assert [command[figure], python[figure], uploaded[figure]] == pytest.approx([over_http[figure]] * 3, abs=1e-4)


def test_a_trajectory_has_an_entry_for_each_turn_that_later_ones_do_not_change(demo):
    path, api = demo["root"] / "data" / "synthetic" / "9120_P", client(demo["api"], demo["key"])
    said = [{"speaker": "participant", "text": "Um."}, *text_body(read_interview(path))["utterances"]]
    whole, part = (
        api.post("/v1/severity", json={"utterances": each, "trajectory": True}).json() for each in (said, said[:15])
    )
    assert len(whole["trajectory"]) == len(whole["attention"]) == len(read_interview(path).turns) + 1
    for figure in ("score", "mean", "sd", "attention"):
        early = [entry[figure] for entry in whole["trajectory"][:8]]
        assert early == pytest.approx([entry[figure] for entry in part["trajectory"]], abs=1e-4)
    assert all(whole["trajectory"][-1][figure] == pytest.approx(whole[figure]) for figure in ("score", "mean", "sd"))
    [command] = tenuto("-C", demo["root"], "predict", "severity", path, "--trajectory")
    assert command["settled_at"] == whole["settled_at"] - 1
    assert "trajectory" not in api.post("/v1/severity", json={"utterances": said}).json()


def test_a_paper_sweep_on_daic_stands_beside_the_published_figures_and_is_reported(demo):
    quick = ["--set", "hidden=4", "epochs=1", "--seeds", 0, 1]
    result = demo["run"]("-C", demo["root"], "sweep", "paper-main", *quick)
    assert [row["status"] for row in result["rows"]] == ["skipped", "skipped", "finished", "finished"]
    assert result["rows"][2]["published"]["test_mae"] == {"mean": 3.55, "sd": 0.15}
    assert {test["b"] for test in result["against_baselines"]} >= {"ridge", "Fang et al. 2023"}
    quick = ["--set", "families=entropy", "classifiers=logistic", "permutations=99", "--seeds", 0]
    assert demo["run"]("-C", demo["root"], "sweep", "paper-biomarkers", *quick)["verdict"] == "voice"
    page = Path(demo["run"]("-C", demo["root"], "report")["path"]).read_text()
    assert all(words in page for words in ("3.55 ± 0.15", "Table 1a", "mental-bert", "0.646", 'id="card-risk"'))


def test_predict_names_a_broken_file_and_scores_the_rest(demo, tmp_path):
    corpus = write(tmp_path, {"good.txt": "I lie awake for hours every night.", "broken.srt": "no cues"})
    done = subprocess.run([*TENUTO, "-C", demo["root"], "predict", "severity", corpus, "--json"], capture_output=True)
    assert [answer["id"] for answer in json.loads(done.stdout)] == ["good"]
    assert (done.returncode, b"broken.srt has no cues" in done.stderr) == (1, True)


def test_mlflows_own_server_shows_the_champions(demo):
    url = f"{demo['mlflow']}/api/2.0/mlflow/registered-models/alias?name=tenuto-demo-risk&alias=champion"
    assert ask(url).json()["model_version"]["version"] == "1"


@needs_prometheus
def test_prometheus_scrapes_it_fires_an_alert_and_answers_the_dashboard(demo, tmp_path):
    with prometheus(demo["api"], tmp_path) as query, client(demo["api"], demo["key"]) as api:
        assert [each["number"] for each in eventually(lambda: query("tenuto_model_version"))] == [1, 1]
        assert query('tenuto_interval_coverage_ratio{level="0.9"} > 0.75')
        assert query("max(abs(tenuto_drift_score)) < 0.75")
        assert query("sum(tenuto_request_duration_seconds_count) >= 72")
        assert len(query('tenuto_monitor_state{state="quiet"} == 1')) == 4

        for stop in range(30):
            api.post(
                "/v1/severity", json={"utterances": [{"text": f"The train to the coast calls at stop {stop}."}] * 9}
            )
        [alert] = eventually(lambda: query('ALERTS{alertname="TenutoDrift", signal="embedding", alertstate="firing"}'))
        assert (alert["model"], alert["direction"]) == ("severity", "up")
        subprocess.run(["promtool", "check", "metrics"], input=ask(demo["metrics"]).content, check=True)
        panels = json.loads((INFRA / "dashboard.json").read_text())["panels"]
        expressions = [target["expr"] for panel in panels for target in panel.get("targets", ())]
        assert expressions and [expression for expression in expressions if not query(expression)] == []

        eventually(lambda: query("tenuto_monitor_lag_seconds == 0"))
        demo["run"]("-C", demo["root"], "monitor", "ack", "severity")
        eventually(lambda: not query('ALERTS{alertname="TenutoDrift"}'))


@needs_chromium
def test_the_console_has_something_on_every_page(demo):
    with chromium() as browser:
        sign_in(page := browser.new_page(), demo["api"], demo["key"])
        page.get_by_role("row").filter(has_text="visitor").filter(has_text="severity").get_by_role("link").first.click()
        expect(page.get_by_role("region", name="Biomarkers")).to_be_visible()
        page.get_by_role("link", name="Monitoring").click()
        expect(page.get_by_role("img", name="latest week")).to_have_count(18)
        page.get_by_role("link", name="Models").click()
        expect(page.get_by_role("row").filter(has_text="champion serving challenger")).to_have_count(2)
        link = page.get_by_role("link", name="1 in MLflow").first.get_attribute("href")
        assert link == f"{demo['mlflow']}/#/models/tenuto-demo-severity/versions/1"
        page.set_viewport_size({"width": 320, "height": 640})
        assert not overflows(page)


def test_no_other_user_can_read_what_is_private(demo):
    private = [demo["root"] / name for name in (".tenuto", "data", "reports", "models", ".dvc/cache")]
    assert [path for path in private if path.stat().st_mode & 0o077] == []


def test_nothing_leaves_the_machine_and_only_replicas_listen_beyond_it(demo):
    assert not demo["outside"].exists(), demo["outside"].read_text()
    for child in psutil.Process(demo["pid"]).children(recursive=True):
        if child.status() != psutil.STATUS_ZOMBIE and not child.cmdline()[0].startswith("ray::ServeReplica"):
            assert all(c.laddr.ip.endswith("127.0.0.1") for c in child.net_connections() if c.status == "LISTEN")


def test_the_demo_keeps_out_of_a_real_workspace(workspace):
    assert "not an earlier demo" in tenuto("demo", workspace.root, code=1)


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is no git checkout")
def test_an_install_from_git_has_its_templates(tmp_path):
    program = install(tmp_path / "venv", f"git+{CHECKOUT.as_uri()}")
    subprocess.run([program, "init", "clinic"], cwd=tmp_path, check=True)
    assert "tenuto stage severity" in (tmp_path / "clinic" / "dvc.yaml").read_text()
