"""Recording jobs, with the transcriber's step taken by hand. `tests/audio` runs them under `up`."""

import time
from dataclasses import replace

import pytest

from hosted import host
from recorded import PitchNamer, exchange, rttm, save, stereo
from running import eventually
from tenuto_core.errors import NotReadyError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.jobs import EXPIRY_HOURS, Jobs
from tenuto_core.ledger.keys import create_key
from tenuto_core.ledger.tables import predictions
from tenuto_core.prediction import Prediction
from tenuto_features.speech import environment
from tenuto_features.speech.transcriber import UnavailableError, WorkerDiedError
from tenuto_services.transcriber import service
from tenuto_services.transcriber.service import MAX_ATTEMPTS, work_on
from tenuto_serving import job_scoring, recordings
from tenuto_training.risk.model import RiskModel

TRACKS, TURNS = exchange()
LOW, HIGH = TRACKS["participant"], TRACKS["interviewer"]


class Counting:
    """A model whose answer is how much of a low voice it was given."""

    number, busy = 1, False

    async def predict(self, interview, trajectory, pin):
        if self.busy:
            raise NotReadyError("busy")
        return 1, self.score(interview)

    def score(self, interview):
        return Prediction(
            {"low": [turn.text.startswith("Low") for turn in interview.turns], "rows": len(interview.acoustics.rows)}
        )

    async def version(self):
        return self.number


class Failing(PitchNamer):
    def transcribe(self, _):
        raise self.changes["error"]


@pytest.fixture
def jobs(workspace):
    return Jobs(workspace, open_ledger(workspace))


@pytest.fixture
def models():
    return {"severity": Counting(), "risk": Counting()}


@pytest.fixture
def api(workspace, jobs, models, monkeypatch):
    monkeypatch.setattr(environment, "is_installed", lambda: True)
    with host(workspace, models) as client:
        yield client


@pytest.fixture
def wav(tmp_path):
    return lambda sound, name="a.wav": ("audio", (name, save(tmp_path / "upload.wav", sound).read_bytes()))


@pytest.fixture
def submit(api, wav):
    def submit(*files, **fields):
        response = api.post("/v1/recordings", files=files or [wav(stereo(LOW, HIGH))], data=fields)
        assert (response.status_code, response.json()["state"]) == (202, "queued"), response.text
        assert response.headers["location"] == f"/v1/recordings/{response.json()['id']}"
        return response.json()["id"]

    return submit


def ended(api, jobs, job_id):
    if (job := jobs.find(job_id)).state in ("queued", "transcribing"):
        work_on(jobs, job, PitchNamer())
    eventually(lambda: jobs.find(job_id).state in ("done", "failed") and not jobs.folder(job_id).exists(), 10)
    return api.get(f"/v1/recordings/{job_id}").json()


def answers(jobs):
    with jobs.ledger.connect() as connection:
        return connection.execute(predictions.select()).all()


def test_a_job_ends_in_both_answers_and_leaves_no_audio_or_words(api, jobs, submit, workspace):
    job = ended(api, jobs, submit(channel="Left", person="p17", trajectory="true"))
    assert (job["state"], job["warnings"], job["severity"]["low"], job["risk"]["rows"]) == ("done", [], [True] * 4, 4)
    assert [turn["start"] for turn in job["utterances"]] == pytest.approx([turn[1] for turn in TURNS[1::2]], abs=0.2)
    assert [(row.id, row.person) for row in answers(jobs)] == [
        (job[model]["prediction_id"], "p17") for model in ("severity", "risk")
    ]
    stored = b"".join(path.read_bytes() for path in workspace.private("").rglob("*") if path.is_file())
    assert b"RIFF" not in stored and b"Low voice" not in stored
    assert 'tenuto_recordings_total{state="done"} 1.0' in api.get("/metrics").text


def test_a_retained_recording_is_kept(api, jobs, submit, wav, workspace):
    job = ended(api, jobs, submit(upload := wav(LOW), single_speaker="true", retain="true"))
    assert (workspace.private("retained") / job["id"] / "audio-0").read_bytes() == upload[1][1]


def test_files_for_each_speaker_and_turn_times(api, jobs, submit, wav):
    apart = submit(wav(HIGH, "../../Lee.wav"), wav(LOW, "audioSam11234567890.m4a"), participant="Sam")
    timed = submit(wav(LOW + HIGH), ("turns", ("t", rttm("a", TURNS))))
    assert [ended(api, jobs, job)["severity"]["low"] for job in (apart, timed)] == [[True] * 4] * 2


def test_a_model_that_cannot_answer_does_not_cost_the_others_answer(api, jobs, submit, models, risk_bundle):
    models["risk"].score = RiskModel(replace(risk_bundle, config=risk_bundle.config | {"extractor": "COVAREP"})).predict
    job = ended(api, jobs, submit(channel="left"))
    assert (job["severity"]["status"], job["risk"]["status"]) == ("scored", "refused")
    assert "from tenuto-voice 1: the model was trained on COVAREP" in job["risk"]["reasons"][0]
    models["risk"].number = None
    assert ended(api, jobs, submit(channel="left"))["risk"]["reasons"] == ["no_champion: risk is not being served"]
    assert len(answers(jobs)) == 2


def test_a_job_waits_for_a_busy_model_without_its_audio_and_is_recorded_once(api, jobs, submit, models):
    models["risk"].busy = True
    work_on(jobs, jobs.find(job_id := submit(channel="left")), PitchNamer())
    time.sleep(0.6)
    stale = jobs.find(job_id)
    assert (stale.state, answers(jobs), [n for n in jobs.folder(job_id).names() if "audio" in n]) == (
        "scoring",
        [],
        [],
    )
    models["risk"].busy = False
    job = ended(api, jobs, job_id)
    job_scoring._finish(jobs, stale, recordings.RecordingBody(), job_scoring.Interview(), {"risk": (1, Prediction())})
    assert (len(answers(jobs)), ended(api, jobs, job_id)) == (2, job)


def test_a_repeated_upload_is_one_job(api, jobs, wav):
    sound, options = wav(stereo(LOW, HIGH)), {"data": {"channel": "left"}, "headers": {"Idempotency-Key": "a"}}
    first, second = (api.post("/v1/recordings", files=[sound], **options).json() for _ in range(2))
    assert (first, jobs.folder("").names()) == (second, [first["id"]])
    assert ended(api, jobs, first["id"])["state"] == "done"


def test_a_crash_is_tried_again_but_not_for_ever_and_a_stop_is_not_counted(api, jobs, submit):
    lucky, doomed = submit(channel="left"), submit(channel="left")
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(KeyboardInterrupt):
            work_on(jobs, jobs.find(lucky), Failing(error=KeyboardInterrupt()))
        work_on(jobs, jobs.find(doomed), Failing(error=WorkerDiedError()))
    with pytest.raises(SystemExit):  # as when it is killed
        work_on(jobs, jobs.find(lucky), Failing(error=SystemExit()))
    assert ended(api, jobs, lucky)["state"] == "done"
    assert "stopped 3 times" in ended(api, jobs, doomed)["error"]


def test_a_job_waits_for_a_model_that_cannot_be_fetched_and_says_so(api, jobs, submit, monkeypatch):
    monkeypatch.setattr(service, "RETRY_SECONDS", 0)
    job_id = submit(channel="left")
    for _ in range(MAX_ATTEMPTS + 1):
        work_on(jobs, jobs.find(job_id), Failing(error=UnavailableError("cannot fetch")))
    assert api.get(f"/v1/recordings/{job_id}").json() == {"id": job_id, "state": "queued", "waiting": "cannot fetch"}
    assert ended(api, jobs, job_id).keys() == {"id", "state", "warnings", "severity", "risk"}


def test_a_fault_that_only_decoding_shows_fails_the_job(api, jobs, submit, tmp_path):
    data = save(tmp_path / "a.flac", LOW).read_bytes()
    job = ended(api, jobs, submit(("audio", ("a.flac", data[: len(data) // 2])), single_speaker="true"))
    assert (job["state"], job["error"].startswith("audio file 1 is cut short"), answers(jobs)) == ("failed", True, [])


def test_an_old_job_expires_and_what_a_crash_left_is_cleared(api, jobs, submit, monkeypatch):
    job_id = submit(channel="left")
    (jobs.folder("never-queued") / "audio-0").write_bytes(b"")
    jobs.tidy()
    assert len(jobs.folder("").names()) == 2
    later = time.time() + EXPIRY_HOURS * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    jobs.tidy()
    assert (jobs.find(job_id).state, jobs.folder("").names()) == ("failed", [])


@pytest.mark.parametrize(
    ("sound", "fields", "cause"),
    [
        (LOW, {}, "say whose speech it is"),
        ([LOW, HIGH], {}, "say whose speech it is"),
        ([LOW, HIGH], {"channel": "1"}, "channel: Input should be 'left' or 'right'"),
        (LOW, {"channel": "left"}, "not stereo"),
        (LOW, {"diarize": "true"}, "say which speaker is the participant, of 'speaker_1', 'speaker_2'"),
        (LOW, {"single_speaker": "maybe"}, "single_speaker"),
        (LOW, {"single_speaker": "true", "singel": "x"}, "singel"),
    ],
)
def test_what_the_headers_show_to_be_wrong_is_refused_at_once(api, jobs, wav, sound, fields, cause):
    response = api.post("/v1/recordings", files=[wav(sound)], data=fields)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text
    assert not jobs.folder("").exists()


def test_the_other_refusals(api, jobs, wav, submit, models, monkeypatch):
    def refusal(files, **options):
        response = api.post("/v1/recordings", files=files, data={"single_speaker": "true"}, **options)
        return response.status_code, response.json()["detail"]

    assert refusal([("audio", ("a.wav", b"text"))])[1].startswith("audio/a.wav is not audio")
    assert refusal([("audio", ("a.wav", wav(LOW)[1][1][:9_999]))])[1].startswith("audio/a.wav is cut short")
    assert refusal([("turns", ("a.rttm", b""))]) == (422, "audio: upload a file in this field")
    assert api.post("/v1/recordings", json={}).status_code == 415
    assert api.get("/v1/recordings/nothing").status_code == 404
    labeller = {"Authorization": f"Bearer {create_key(jobs.ledger, 'other', ['label'])}"}
    assert refusal([wav(LOW)], headers=labeller)[0] == 403
    assert api.get(f"/v1/recordings/{submit(channel='left')}", headers=labeller).status_code == 403
    assert "audio" in api.get("/openapi.json").text
    monkeypatch.setattr(recordings, "MAX_UNFINISHED", 1)
    assert refusal([wav(LOW)]) == (503, "1 recordings are waiting: try again later")
    monkeypatch.setattr(environment, "is_installed", lambda: False)
    assert refusal([wav(LOW)]) == (503, environment.NOT_INSTALLED)
    models["risk"].number = models["severity"].number = None
    assert "tenuto promote" in refusal([wav(LOW)])[1]
