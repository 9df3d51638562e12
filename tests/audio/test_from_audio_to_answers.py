"""A corpus of `audio/` and `labels.csv` alone, to both answers for an upload, on real WhisperX under `up`."""

import subprocess

import numpy as np
import pytest

from endured import processes
from planted import configure, write
from recorded import RATE, conversation, save, stereo
from running import TENUTO, client, eventually, serving, stop, tenuto
from tenuto.demo.corpus import OPENINGS, TOPICS
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.tables import predictions
from tenuto_core.workspace import Workspace

PEOPLE = 24


@pytest.fixture(scope="module")
def interview(speak):
    def interview(seed, unwell):
        """The interviewer, on the right, says the opposite of the participant, on the left."""
        rng = np.random.default_rng(seed)
        parts = [("interviewer", speak(f"{TOPICS['how has your mood been'][not unwell][0]}. And you?", "en-us+f3"))]
        for answers in TOPICS.values():
            for answer in rng.choice(answers[unwell], 2, replace=False):
                pitch = int(rng.integers(38, 46) if unwell else rng.integers(25, 70))
                parts.append(
                    ("participant", speak(f"{rng.choice(OPENINGS[3:]) * (rng.random() < 0.4)} {answer}.", pitch=pitch))
                )
        tracks, _ = conversation(parts, pause=0.3)
        return stereo(tracks["participant"], tracks["interviewer"])

    return interview


@pytest.fixture(scope="module")
def root(tmp_path_factory, interview):
    folder = tmp_path_factory.mktemp("audio")
    tenuto("init", root := folder / "clinic")
    configure(Workspace(root), model="openai/whisper-tiny", language="en", seeds="[0]", folds=3, hidden="[16]")
    rows = [f"p{i},{(3, 17)[i % 2] + i % 3},left,{'test' if i >= 22 else 'train'}\n" for i in range(PEOPLE)]
    corpus = write(folder / "corpus", {"labels.csv": "id,score,channel,split\n" + "".join(rows)})
    for i in range(PEOPLE):
        save(corpus / "audio" / f"p{i}.flac", interview(i, i % 2))
    assert tenuto("-C", root, "ingest", corpus)["interviews"] == PEOPLE

    with subprocess.Popen([*TENUTO, "-C", root, "train"], stderr=subprocess.PIPE, text=True) as child:
        eventually(lambda: list(root.glob(".tenuto/transcripts/*/*/heard-*.json")), 300)
        assert stop(child, child.terminate) == 130
    kept = {path: path.stat().st_mtime_ns for path in root.glob(".tenuto/transcripts/*/*/*.json")}
    assert [model["status"] for model in tenuto("-C", root, "train")] == ["registered", "registered"]
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    for model in ("severity", "risk"):
        tenuto("-C", root, "promote", model, "--override", "--reason", "too few people to show anything")
    return root


def submit(api, path, **fields):
    response = api.post("/v1/recordings", files={"audio": path.read_bytes()}, data=fields)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def reaches(api, job, *states):
    return eventually(lambda: (found := api.get(job).json())["state"] in states and found, 240)


def test_uploads_end_in_both_answers_whatever_is_stopped_meanwhile(root, interview, tmp_path):
    key = tenuto("-C", root, "keys", "create", "ward", "--scope", "predict")["key"]
    well = save(tmp_path / "well.wav", interview(100, False), 44_100)
    unwell = save(tmp_path / "unwell.m4a", interview(101, True)[::-1], 48_000)
    noise = save(tmp_path / "noise.mp3", np.random.default_rng(0).normal(0, 0.1, 20 * RATE))
    with serving("-C", root, "up") as shown, client(shown["api"], key) as api:
        jobs = [submit(api, well, channel="left"), submit(api, unwell, channel="right")]
        jobs.append(submit(api, noise, single_speaker="true"))
        reaches(api, jobs[0], "transcribing")

    with serving("-C", root, "up") as shown, client(shown["api"], key) as api:
        reaches(api, jobs[1], "transcribing")
        processes(shown["pid"], "speech/worker.py")[0].kill()
        reaches(api, jobs[1], "done", "failed")
        processes(shown["pid"], "tenuto_services transcriber")[0].kill()
        low, high, nothing = (reaches(api, job, "done", "failed") for job in jobs)
        assert [(job["severity"]["status"], job["risk"]["status"]) for job in (low, high)] == [("scored", "scored")] * 2
        assert low["severity"]["score"] < 10 < high["severity"]["score"]
        assert (nothing["severity"]["status"], nothing["risk"]["status"]) == ("abstained", "abstained")
        state = tenuto("-C", root, "status")
        assert (state["services"]["transcriber"], state["recordings"]["done"]) == ("up", 3)
    with open_ledger(Workspace(root)).connect() as connection:
        assert len(connection.execute(predictions.select()).all()) == 6
    assert list(root.glob(".tenuto/recordings/*")) == []

    for model, figure in ("severity", "mean"), ("risk", "probability"):
        [answer] = tenuto("-C", root, "predict", model, well, "--channel", "left")
        assert answer[figure] == pytest.approx(low[model][figure])
