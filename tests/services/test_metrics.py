import pytest

from tenuto_core.ledger.releases import Move, add_move
from tenuto_core.ledger.traffic import Tally
from tenuto_core.prediction import Prediction
from watched import calibrated

SEVERITY, EVERYONE = {"model": "severity", "version": "1"}, {"attribute": "", "value": ""}


def test_no_data_gives_no_figure(clinic):
    clinic.answer(prediction=Prediction(reasons={"too_little_speech": ""}))
    clinic.answer(monitored=False)
    assert clinic.sample("drift_score", **SEVERITY, signal="mean") is None
    assert clinic.sample("interval_coverage_ratio", **SEVERITY, **EVERYONE, level="0.9") is None
    counts = [clinic.sample(name, **SEVERITY) for name in ("predictions_total", "abstentions_total", "drift_answers")]
    assert counts == [2, 1, 1]
    for kind in ("drift", "calibration"):
        states = [
            clinic.sample("monitor_state", model="risk", kind=kind, state=s) for s in ("not_enough_data", "quiet")
        ]
        assert states == [1, 0]


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_drift_is_in_deviations(clinic, shift):
    clinic.traffic(200, shifts={"words": shift})
    assert clinic.sample("drift_score", **SEVERITY, signal="words") == pytest.approx(shift, abs=0.25)
    assert clinic.sample("alarm", model="severity", kind="drift") == abs(shift)


def test_a_subgroup_is_exported_only_with_enough_people(clinic):
    clinic.traffic(30, truth=calibrated, attributes={"site": 'a "b"\n'})
    clinic.traffic(29, truth=calibrated, attributes={"site": "small"})
    clinic.traffic(40, truth=calibrated, attributes={"site": "one person"}, person="p")
    sites = ('a "b"\n', "small", "one person")
    assert [clinic.sample("labelled_answers", **SEVERITY, attribute="site", value=s) for s in sites] == [30, None, None]
    assert clinic.sample("labelled_answers", **SEVERITY, **EVERYONE) == 99


def test_requests_and_their_latency(clinic):
    tally, route = Tally(), {"route": "/v1/risk"}
    for code, seconds in ((200, 0.02), (200, 0.024), (200, 99), (422, 0.001)):
        tally.add("/v1/risk", code, seconds)
        tally.flush(clinic.ledger)
    assert [clinic.sample("requests_total", **route, code=code) for code in ("200", "422")] == [3, 1]
    buckets = [clinic.sample("request_duration_seconds_bucket", **route, le=le) for le in ("0.01", "0.025", "+Inf")]
    assert buckets == [0, 2, 3]


def test_a_champion_that_skipped_the_gate_is_shown_even_when_rolled_back_to(clinic):
    seen = []
    for action, version in ("outside", 1), ("promote", 2), ("rollback", 1):
        add_move(clinic.ledger, Move("risk", action, version, None, "a test"))
        seen.append([clinic.sample(f"champion_{name}", model="risk") for name in ("version", "skipped_gate")])
    assert seen == [[1, 1], [2, 0], [1, 1]]
    assert clinic.sample("releases_total", model="risk", action="outside") == 1
