"""The ledger on PostgreSQL and the files in S3, where they differ from the embedded ones or must not."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from endured import BODIES
from hosted import host, release, rows
from planted import configure
from recorded import PitchNamer, exchange, save
from running import eventually
from tenuto_core.addresses import RETAINED, VARIABLES, Addresses
from tenuto_core.errors import BusyError, OutageError, TenutoError
from tenuto_core.ledger import open_ledger, turn
from tenuto_core.ledger.bonds import forget_store
from tenuto_core.ledger.counts import beat, count, totals
from tenuto_core.ledger.jobs import QUEUED, Jobs
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.notes import read_note, write_note
from tenuto_core.ledger.tables import labels, predictions
from tenuto_core.storage import InS3, on_disk, stored
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_services.monitor.reading import read_batch
from tenuto_services.monitor.watch import load_watch
from tenuto_services.ports import free_port
from tenuto_services.transcriber.service import work_on
from tenuto_training.registry import Registry
from tenuto_training.release.promotion import promote
from tenuto_training.release.state import history

FOLDER, FILE = st.sampled_from(["a", "ab", "é b"]), st.sampled_from(["x", "x.json"])
STEPS = st.lists(
    st.tuples(st.sampled_from(["write", "remove", "clear", "move"]), FOLDER, FILE, st.binary()), max_size=8
)


def elsewhere(workspace, folder):
    """The same settings and servers, on another machine."""
    folder.mkdir()
    (folder / "params.yaml").write_bytes((workspace.root / "params.yaml").read_bytes())
    return Workspace(folder)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=STEPS)
def test_s3_behaves_as_the_disk_does(shared, tmp_path, steps):
    def after_steps(top):
        top.remove()
        for number, (step, folder, name, content) in enumerate(steps):
            place = top / "jobs" / folder
            {
                "write": lambda: (place / name).write_bytes(content),  # noqa: B023
                "remove": (place / name).remove,
                "clear": place.remove,
                "move": lambda: place.move_to(top / f"kept-{number}"),  # noqa: B023
            }[step]()
        with pytest.raises(FileNotFoundError):
            (top / "nothing").open()
        assert all(abs(at - time.time()) < 600 for at in top.written().values())
        files = {name: (top / name).read_bytes() for name in top.written()}
        assert {name.partition("/")[0] for name in files} <= set(top.names())
        return files

    assert after_steps(stored(shared, RETAINED)) == after_steps(on_disk(tmp_path / "disk"))


def test_writers_take_turns_so_that_no_count_is_lost_and_no_number_is_passed_over(shared):
    ledger, seen = open_ledger(shared), []

    def write(i):
        with ledger.begin() as connection:
            add_label(connection, Label(3, person=f"p{i}", measured_at=1e9), shared.settings.scale)
            time.sleep(0.01 * (i % 3))
            count(connection, "answer", "risk", 1, "scored")

    with ThreadPoolExecutor(8) as threads:
        writes = [threads.submit(write, i) for i in range(60)]
        while not all(each.done() for each in writes):
            with ledger.connect() as connection:
                seen.append(connection.scalars(select(labels.c.number).order_by(labels.c.number)).all())
    assert [each.result() for each in writes] and all(found == list(range(1, len(found) + 1)) for found in seen)
    with ledger.connect() as connection:
        assert totals(connection, "answer") == {("risk", 1, "scored"): 60}


def test_a_turn_is_taken_across_machines(shared, tmp_path):
    other = elsewhere(shared, tmp_path / "other")
    with turn(shared, "release", "busy"), pytest.raises(BusyError), turn(other, "release", "busy", wait=0.1):
        pass
    with turn(other, "release", "busy"), turn(shared, "monitor", "busy"):
        pass


def test_what_json_in_postgresql_would_refuse_is_kept_or_named(shared, risk_bundle):
    with open_ledger(shared).begin() as connection:
        write_note(connection, "odd", note := {"limit": math.inf, "text": "a\0b"})
        assert read_note(connection, "odd") == note
    release(shared, risk_bundle, 1)
    api = host(shared)
    refused = [api.post("/v1/risk", json=BODIES["risk"] | {"person": "a\0b"}), api.get("/v1/recordings/a%00b")]
    assert [(each.status_code, "NUL" in each.text) for each in refused] == [(422, True)] * 2


def test_two_monitors_read_each_answer_once(shared, risk_bundle, tmp_path):
    release(shared, risk_bundle, 1)
    api = host(shared)
    for _ in range(40):
        api.post("/v1/risk", json=BODIES["risk"]).raise_for_status()

    def monitor(workspace):
        while read_batch(workspace, open_ledger(workspace), most=3):
            pass

    with ThreadPoolExecutor() as threads:
        list(threads.map(monitor, [shared, elsewhere(shared, tmp_path / "other")]))
    with open_ledger(shared).connect() as connection:
        assert sum(load_watch(connection, "risk", 1).returns.answers.values()) == 40


def test_two_transcribers_share_the_jobs_and_an_outage_fails_none(shared, words_bundle, tmp_path, monkeypatch):
    heard, down = [], threading.Event()

    class Slow(PitchNamer):
        def transcribe(self, *arguments):
            heard.append(threading.get_ident())
            time.sleep(0.5)
            return super().transcribe(*arguments)

    def transcriber(workspace):
        jobs = Jobs(workspace, open_ledger(workspace))
        for job in jobs.all_in(QUEUED):
            with suppress(OutageError), jobs.taken(job) as ours:
                if ours:
                    work_on(jobs, ours, Slow())

    def upload():
        return api.post(
            "/v1/recordings", files={"audio": ("a.wav", sound)}, data={"single_speaker": "true", "retain": "true"}
        )

    release(shared, words_bundle, 1)
    monkeypatch.setattr(environment, "is_installed", lambda: False)
    api, sound = host(shared), save(tmp_path / "a.wav", exchange()[0]["participant"]).read_bytes()
    assert upload().status_code == 503
    with api.backend.ledger.begin() as connection:
        beat(connection, "transcriber")
    ids = [upload().json()["id"] for _ in range(4)]

    def unless_down(self, read=InS3.open):
        if down.is_set():
            raise OutageError("storage", "it is down", "wait")
        return read(self)

    monkeypatch.setattr(InS3, "open", unless_down)
    down.set()
    for _ in range(4):
        transcriber(shared)
    down.clear()
    with ThreadPoolExecutor() as threads:
        list(threads.map(transcriber, [shared, elsewhere(shared, tmp_path / "other")]))
    with api:
        eventually(lambda: {api.get(f"/v1/recordings/{name}").json()["state"] for name in ids} == {"done"})
        eventually(lambda: not stored(shared, "recordings").written())
    assert (len(heard), len(set(heard)), len(rows(api, predictions))) == (4, 2, 4)
    assert {(stored(shared, RETAINED) / name / "audio-0").read_bytes() for name in ids} == {sound}


def test_an_input_that_cannot_be_retained_gets_a_503_and_no_record(shared, risk_bundle, s3):
    release(shared, risk_bundle, 1)
    api = host(shared)
    assert api.post("/v1/risk", json=BODIES["risk"]).status_code == 200
    s3.kill()
    try:
        refused = api.post("/v1/risk", json=BODIES["risk"] | {"retain": True})
        assert (refused.status_code, refused.json()["detail"]) == (503, "the storage cannot be used: try again")
        assert (api.post("/v1/risk", json=BODIES["risk"]).status_code, len(rows(api, predictions))) == (200, 2)
    finally:
        s3.start()
    assert api.post("/v1/risk", json=BODIES["risk"] | {"retain": True}).status_code == 200


def test_another_workspace_is_kept_out_of_the_ledger_and_the_storage(shared, risk_bundle, tmp_path):
    release(shared, risk_bundle, 1)
    with pytest.raises(TenutoError, match="is that of the workspace clinic"):
        open_ledger(configure(elsewhere(shared, tmp_path / "renamed"), name="other"))
    own_ledger = Workspace(elsewhere(shared, tmp_path / "twin").root, Addresses(storage=shared.addresses.storage))
    with pytest.raises(TenutoError, match="holds another workspace's"):
        stored(own_ledger, RETAINED)


def test_a_mistyped_or_forgotten_storage_is_refused_unless_the_real_one_is_lost(shared, risk_bundle, tmp_path):
    release(shared, risk_bundle, 1)
    clone, ledger = elsewhere(shared, tmp_path / "clone").root, shared.addresses.ledger
    for storage in (None, mistyped := shared.addresses.storage + "x"):
        with pytest.raises(TenutoError, match="not the store that goes with this ledger"):
            stored(Workspace(clone, Addresses(storage, ledger)), RETAINED)
    forget_store(shared, "storage")
    assert stored(Workspace(clone, Addresses(mistyped, ledger)), RETAINED).names() == []


def test_a_clones_own_mlflow_is_never_followed(shared, risk_bundle, tmp_path):
    risk_bundle = replace(risk_bundle, lineage={"run_id": "none"})
    risk_bundle.save(shared.bundle("risk"))
    Registry(shared).register(shared.bundle("risk"))
    promote(shared, "risk", 1, "a test")
    clone = elsewhere(shared, tmp_path / "clone")
    with pytest.raises(TenutoError, match="MLFLOW_TRACKING_URI is unset or is not the store"):
        Registry(clone)
    assert [(move["action"], move["version"]) for move in history(clone, "risk")] == [("override", 1)]


@pytest.mark.parametrize(
    ("store", "change", "cause"),
    [
        ("ledger", lambda url: url.replace("postgres:", "postgres:wrong-"), "password authentication failed"),
        ("ledger", lambda url: url + "x", "does not exist"),
        ("ledger", lambda _: f"postgresql://tenuto:wrong-@127.0.0.1:{free_port(0)}/a", "Connection refused"),
        ("storage", lambda url: url.replace("clinic", "no/such"), "bucket exists"),
    ],
)
def test_a_wrong_address_is_named_without_its_password(shared, servers, monkeypatch, store, change, cause):
    monkeypatch.setenv(VARIABLES[store], change(servers[VARIABLES[store]]))
    with pytest.raises(OutageError, match=cause) as raised:
        stored(shared, RETAINED)
    assert VARIABLES[store] in str(raised.value) and "wrong-" not in str(raised.value)
