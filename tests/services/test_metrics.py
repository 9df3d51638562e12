import numpy as np
import pytest
from prometheus_client import CollectorRegistry
from tenuto_services.monitor.figures import drift

from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.releases import Move, add_move
from tenuto_core.ledger.traffic import Context, Tally, add_answer, record_serving
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_services.monitor.metrics import LedgerCollector
from tenuto_training.release.evidence import reference

SCALE, DAY = Scale.parse("phq8"), 86_400
SCORED = Prediction({"intervals": {"0.9": [5, 10]}}, signals={"mean": 7})


@pytest.fixture
def ledger(workspace):
    engine = open_ledger(workspace)
    record_serving(engine, "severity", 1, SCALE, {"mean": [5, 7, 9]})
    return engine


def sample(ledger, name, **labels):
    registry = CollectorRegistry()
    registry.register(LedgerCollector(ledger))
    return registry.get_sample_value(f"tenuto_{name}", labels)


def of_version(ledger, name, **labels):
    return sample(ledger, name, model="severity", version="1", **labels)


def answer(ledger, prediction=SCORED, **context):
    with ledger.begin() as connection:
        return add_answer(connection, "severity", 1, prediction, Context(**context))["prediction_id"]


def record_label(ledger, label, scale):
    with ledger.begin() as connection:
        add_label(connection, label, scale)


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_drift_is_in_deviations(shift):
    random = np.random.default_rng(0)
    known = reference({"x": random.normal(10, 3, 2000)})["x"]
    assert drift(random.normal(10 + 3 * shift, 3, 2000), known) == pytest.approx(shift, abs=0.1)


def test_a_constant_signal_shows_no_drift():
    assert drift([26] * 5, [26] * 100) == 0


def test_no_data_gives_no_figure(ledger):
    answer(ledger, Prediction(reasons={"too_little_speech": ""}))
    answer(ledger, monitored=False)
    assert of_version(ledger, "drift_score", signal="mean") is None
    assert of_version(ledger, "interval_coverage_ratio", level="0.9") is None
    assert [of_version(ledger, name) for name in ("predictions_total", "abstentions_total", "drift_answers")] == [
        2,
        1,
        0,
    ]


def test_each_answer_counts_once_with_its_best_label(ledger):
    corrected = answer(ledger)
    for score in (20, 20, 10):
        record_label(ledger, Label(score, prediction_id=corrected), SCALE)
    answer(ledger, person="near", interviewed_at=100 * DAY)
    for score, day in ((0, 101), (7, 110)):
        record_label(ledger, Label(score, person="near", measured_at=day * DAY), SCALE)
    answer(ledger, person="far", interviewed_at=100 * DAY)
    record_label(ledger, Label(7, person="far", measured_at=115 * DAY), SCALE)
    assert of_version(ledger, "labelled_answers") == 2
    assert of_version(ledger, "interval_coverage_ratio", level="0.9") == 0.5


def test_requests_and_their_latency(ledger):
    tally = Tally()
    for code, seconds in ((200, 0.02), (200, 0.024), (200, 99), (422, 0.001)):
        tally.add("/v1/risk", code, seconds)
        tally.flush(ledger)
    assert [sample(ledger, "requests_total", route="/v1/risk", code=code) for code in ("200", "422")] == [3, 1]
    buckets = [
        sample(ledger, "request_duration_seconds_bucket", route="/v1/risk", le=le) for le in ("0.01", "0.025", "+Inf")
    ]
    assert buckets == [0, 2, 3]


def test_a_champion_that_skipped_the_gate_is_shown_even_when_rolled_back_to(ledger):
    seen = []
    for action, version in ("outside", 1), ("promote", 2), ("rollback", 1):
        add_move(ledger, Move("risk", action, version, None, "a test"))
        seen.append([sample(ledger, f"champion_{name}", model="risk") for name in ("version", "skipped_gate")])
    assert seen == [[1, 1], [2, 0], [1, 1]]
    assert sample(ledger, "releases_total", model="risk", action="outside") == 1
