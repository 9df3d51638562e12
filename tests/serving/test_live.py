import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hosted import PHRASES, host, release, rows, stored
from planted import CHANNELS, configure, voice
from running import eventually
from tenuto_core.ledger.tables import live, live_parts, predictions

ROWS = voice(np.random.default_rng(0), True, 36).tolist()
ASIDES = ["Um, yeah.", "No.", "", "<laughter>", "No puedo dormir y estoy muy triste desde hace semanas."]
MARK = "I keep a zebra in the pantry at night."
utterances = st.fixed_dictionaries(
    {"text": st.sampled_from(PHRASES[:12] + ASIDES), "speaker": st.sampled_from(["participant"] * 3 + ["interviewer"])}
)


def start(api, **fields):
    return f"/v1/live/{api.post('/v1/live', json=fields).raise_for_status().json()['id']}"


def say(api, path, *texts, **speaker):
    return api.post(f"{path}/utterances", json={"utterances": [{"text": text, **speaker} for text in texts]})


def flat(value):
    """Its numbers and words, without the id."""
    if isinstance(value, dict):
        return flat([[key, item] for key, item in value.items() if key != "prediction_id"])
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list) else [value]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(utterances, min_size=1, max_size=4), min_size=1, max_size=8), st.booleans())
def test_each_update_equals_scoring_the_interview_so_far(api, updates, trajectory):
    path, said = start(api, trajectory=trajectory), []
    for update in updates:
        said += update
        answer = api.post(f"{path}/utterances", json={"utterances": update}).json()["severity"]
        whole = api.post("/v1/severity", json={"utterances": said, "trajectory": trajectory}).json()
        assert flat(answer) == pytest.approx(flat(whole), abs=1e-4)


def test_rows_may_come_in_any_order_of_channels_and_a_refused_update_adds_nothing(api):
    path = f"{start(api)}/utterances"
    first = api.post(path, json={"acoustics": {"channels": CHANNELS, "rows": ROWS[:6]}}).json()
    assert [first[model]["reasons"][0].split(":")[0] for model in ("severity", "risk")] == ["too_little_speech"] * 2
    wrong = {"utterances": [{"text": MARK}], "acoustics": {"channels": ["other"], "rows": [[1]]}}
    assert [api.post(path, json=body).status_code for body in (wrong, {})] == [422, 422]
    rest = {"channels": CHANNELS[::-1], "rows": [row[::-1] for row in ROWS[6:]]}
    last = api.post(path, json={"acoustics": rest}).json()
    whole = api.post("/v1/risk", json={"acoustics": {"channels": CHANNELS, "rows": ROWS}}).json()
    assert (flat(last["risk"]), last["severity"]["status"]) == (flat(whole), "abstained")


def test_channels_that_the_model_lacks_are_refused_at_once(api):
    path = f"{start(api)}/utterances"
    assert api.post(path, json={"acoustics": {"channels": ["other"], "rows": [[1]]}}).status_code == 422
    assert api.post(path, json={"acoustics": {"channels": CHANNELS, "rows": ROWS}}).json()["risk"]["status"] == "scored"


def test_the_interviewer_may_speak_first_and_is_never_scored(api):
    path = start(api, participant="Sam")
    assert say(api, path, *PHRASES[:5], speaker="Ann").json()["severity"]["status"] == "abstained"
    assert "does not speak" in say(api, path, MARK, speaker="Samuel").text
    answer = say(api, path, *PHRASES[5:9], speaker="Sam (he/him)").json()["severity"]
    whole = api.post("/v1/severity", json={"utterances": [{"text": text} for text in PHRASES[5:9]]}).json()
    assert answer["mean"] == pytest.approx(whole["mean"])


def test_a_lone_speaker_with_a_name_is_not_taken_for_the_participant(api):
    path = start(api)
    assert "'ann' may be the interviewer" in say(api, path, *PHRASES[:5], speaker="Ann").text
    assert say(api, path, *PHRASES[:5], speaker="Patient").json()["severity"]["status"] == "scored"


def test_it_stays_on_its_version_through_promotions_and_a_new_replica(api, released, words_bundle):
    path = start(api)
    say(api, path, *PHRASES[:3])
    expected = api.post("/v1/severity", json={"utterances": [{"text": text} for text in PHRASES[:6]]}).json()
    for version in (2, 3):
        shifted = {"regressors.intercepts": words_bundle.tensors["regressors.intercepts"] + version}
        release(released, replace(words_bundle, tensors=words_bundle.tensors | shifted), version)
    api.backend.models["severity"].restart()
    assert flat(say(api, path, *PHRASES[3:6]).json()["severity"]) == pytest.approx(flat(expected))
    assert say(api, start(api), *PHRASES[:6]).json()["severity"]["model"]["version"] == 3


def test_a_model_with_no_champion_is_said_to_have_none(workspace, words_bundle):
    api = host(workspace)
    assert api.post("/v1/live").status_code == 503
    release(workspace, words_bundle, 1)
    answers = say(api, f"/v1/live/{api.post('/v1/live').json()['id']}", MARK).json()
    assert (answers["severity"]["status"], answers["risk"]["status"]) == ("scored", "refused")


def test_updates_at_once_all_count_and_a_repeated_one_counts_once(api):
    path = start(api, trajectory=True)

    def send(i):
        body = {"utterances": [{"text": f"{PHRASES[i]} {MARK}"}]}
        return api.post(f"{path}/utterances", json=body, headers={"Idempotency-Key": str(i)}).raise_for_status().json()

    with api, ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(send, [0, 1, 2, 3] * 2))
    assert answers[:4] == answers[4:]
    assert sorted(len(answer["severity"]["trajectory"]) for answer in answers[:4]) == [1, 2, 3, 4]
    assert ["trajectory" in row.answer for row in rows(api, predictions)] == [False] * 8


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_once_it_ends_its_words_are_gone_and_only_its_last_answers_are_monitored(api, released, ending):
    path = start(api, person="p17")
    last = [say(api, path, text).json() for text in (MARK, *PHRASES[:3])][-1]
    assert (b"zebra" in stored(released), any(row.monitored for row in rows(api, predictions))) == (True, False)
    if ending == "deleted":
        assert api.delete(path).json()["state"] == "ended"
    else:
        with api.backend.ledger.begin() as connection:
            connection.execute(live.update().values(expires_at=time.time()))
    assert (say(api, path, MARK).status_code, api.delete(path).status_code) == (404, 404)
    with api:
        eventually(lambda: b"zebra" not in stored(released), 10)
    assert rows(api, live) == rows(api, live_parts) == []
    monitored = [(row.id, row.person) for row in rows(api, predictions) if row.monitored]
    assert monitored == [(last[model]["prediction_id"], "p17") for model in ("severity", "risk")]


def test_a_retained_one_is_kept_whole(api, released):
    path = start(api, retain=True, monitored=False)
    for text in (MARK, PHRASES[0]):
        say(api, path, text)
    api.delete(path)
    last = rows(api, predictions)[-1]
    kept = json.loads((released.private("retained") / last.retained / "interview.json").read_bytes())
    assert ([text for text, *_ in kept["utterances"]], last.monitored) == ([MARK, PHRASES[0]], False)


def test_its_limits(released):
    api = host(configure(released, max_live=1))
    path = start(api)
    assert (api.post("/v1/live").status_code, len(rows(api, live))) == (503, 1)
    assert say(api, path, *["Um."] * 4_999, speaker="interviewer").status_code == 200
    assert "the limit is 5000" in say(api, path, "Um.", "Um.", speaker="interviewer").text
    api.delete(path)
    start(api)
