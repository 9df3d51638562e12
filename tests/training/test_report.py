from dataclasses import replace

import numpy as np
import pytest

from planted import SETTINGS, text_examples
from tenuto_core.interview import Interview, Utterance
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.store import Record
from tenuto_training.report import groups, voice
from tenuto_training.report.aggregates import aggregate
from tenuto_training.report.cases import case_studies
from tenuto_training.report.cohort import Cohort
from tenuto_training.severity.scores import by_interview, overall


@pytest.fixture
def cohort(severity_trained, monkeypatch):
    monkeypatch.setattr(groups, "RESAMPLES", 200)
    records = []
    for i, e in enumerate(text_examples()):
        attributes = {"site": "small" if i < 9 else "large", "age": str(20 + i % 60), "name": f"name {i}"}
        labels = Labels(e.person, "test" if e.test else "train", e.target, attributes=attributes)
        records.append(Record("own", Interview(e.person, tuple(map(Utterance, e.texts))), labels))
    return Cohort(records, severity_trained[1], SETTINGS.scale)


def test_the_figures_are_the_bundles_and_small_groups_are_left_out(cohort, severity_trained):
    found, metrics = aggregate(cohort), severity_trained[0].metrics
    for name in ("mae", "rmse", "nll", "crps", "ece", "coverage_90"):
        assert found["overall"]["rows"]["test"][name][0] == pytest.approx(metrics[f"test_{name}"])
    shown = {name: (list(table["rows"]), table["not_shown"]) for name, table in found["by_subgroup"].items()}
    assert shown == {
        "site": (["large"], 1),
        "name": ([], 150),
        "age": (["up to 36", "over 36, up to 54.33", "over 54.33"], 0),
    }


def test_intervals_resample_people_and_not_interviews(cohort):
    def width(given):
        _, low, high = aggregate(given)["overall"]["rows"]["all held out"]["mae"]
        return high - low

    bare = replace(cohort, records=[replace(r, labels=replace(r.labels, attributes={})) for r in cohort.records])
    assert width(bare) == pytest.approx(2 * 1.96 * bare.series().each["error"].std() / np.sqrt(150), rel=0.2)
    assert width(Cohort(bare.records * 4, bare.predicted * 4, bare.scale)) == pytest.approx(width(bare))


def test_cases_follow_their_rule_and_are_quoted_only_when_asked(cohort):
    each, cases = cohort.series().each, case_studies(cohort, quote=True)
    worst = (np.sqrt(each["squared_error"]) / each["sd"]).argmax()
    assert (cases[0].title, cases[0].who) == ("Overconfident error", f"p{worst} of source own")
    assert len({case.who for case in cases}) == 4
    assert set(cases[0].quotes.values()) < {turn.text for turn in cohort.records[worst].interview.turns}
    assert [(case.who, case.quotes) for case in case_studies(cohort, quote=False)] == [(None, {})] * 4


def test_each_figure_of_a_known_forecast():
    figures = overall(by_interview(np.array([[0.5, 0, 0.5, 0], [0, 1, 0, 0]]), np.array([2, 1])))
    expected = {"mae": 1, "rmse": 0.5**0.5, "nll": np.log(2) / 2, "crps": 0.25, "ece": 0.5, "coverage_90": 1}
    assert figures == pytest.approx(expected | {"pit_90": 0.9})


def test_each_figure_of_a_known_classifier():
    each = {
        "label": [1, 1, 0, 0],
        "probability": [0.9, 0.3, 0.4, 0],
        "flag": [1, 0, 0, 0],
        "constant": [0.5] * 4,
        "length": [1, 2, 3, 4],
    }
    each = {name: np.array(values) for name, values in each.items()}
    expected = {"brier": 0.165, "constant_brier": 0.25, "sensitivity": 0.5, "specificity": 1, "auc": 0.75}
    assert voice.measure(each) == pytest.approx(expected | {"length_only_auc": 0, "positives": 2})
    assert not {"auc", "specificity"} & voice.measure({name: values[:2] for name, values in each.items()}).keys()
    few = voice.cautious({"interviews": 40, "positives": [2, 1, 5], "sensitivity": [1, 1, 1], "auc": [1, 1, 1]})
    assert ("auc" in few, few["sensitivity"]) == (False, pytest.approx([1, 0.025**0.5, 1]))
    thresholds = np.array([0.2, 0.5])
    benefit = voice.net_benefit(each["probability"] >= thresholds[:, None], each["label"] > 0, thresholds)
    assert benefit == pytest.approx([2 / 4 - 1 / 4 * 0.25, 1 / 4])
