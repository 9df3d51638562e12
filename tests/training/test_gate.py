"""The gate on a real workspace: 80 people to train on, and 100 to test on."""

import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest

from planted import CHANNELS, configure, train_risk, train_severity
from releasing import answered, patients, register, sharpened, write_cohort
from running import tenuto
from tenuto_core.errors import TenutoError
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.releases import record_shadow, shadows_of
from tenuto_core.ledger.traffic import Context, add_answer, record_serving
from tenuto_core.ledger.trained import record_trained_on
from tenuto_core.prediction import MODELS, Prediction
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_features.fingerprint import input_hash
from tenuto_features.text.backends import load_encoder
from tenuto_training.release.gate import gate
from tenuto_training.release.promotion import promote
from tenuto_training.release.shadow import shadow
from tenuto_training.scoring import load_scorer
from tenuto_training.trials import Example

TRAINED, PEOPLE = 80, patients(180, seed=0)


@pytest.fixture(scope="module")
def ingested(empty_workspace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    workspace = Workspace(shutil.copytree(empty_workspace.root, folder / "clinic"))
    columns = {"split": lambda i: "train" if i < TRAINED else "test", "person": "patient-{}".format}
    ingest(workspace, write_cohort(folder / "corpus", PEOPLE, **columns, ward=lambda i: "AB"[i % 2]), Reading())
    return workspace


@pytest.fixture
def clinic(ingested, tmp_path):
    return Workspace(shutil.copytree(ingested.root, tmp_path / "clinic"))


@pytest.fixture(scope="module")
def bundles(minilm):
    """By model: one trained on the true labels, and one on shuffled ones."""
    embed, scores = load_encoder(minilm).embed, [score for score, _, _ in PEOPLE[:TRAINED]]
    made = {model: [] for model in MODELS}
    for targets in (scores, np.random.default_rng(0).permutation(scores).tolist()):
        people = [(str(i), target, *PEOPLE[i][1:]) for i, target in enumerate(targets)]
        made["risk"].append(train_risk([Example(p, False, rows, int(t >= 10)) for p, t, _, rows in people]))
        bundle, _ = train_severity([Example(p, False, embed(said), t, said) for p, t, said, _ in people])
        made["severity"].append(replace(bundle, config=bundle.config | {"encoder": asdict(minilm)}))
    return made


def install(workspace, champion, challenger):
    promote(workspace, champion.model, register(workspace, champion, role="champion"), "a pilot")
    return register(workspace, challenger)


def hide_test_people(workspace, version, but):
    trained = {("own", f"patient-{i}") for i in range(len(PEOPLE) - but)}
    record_trained_on(open_ledger(workspace), "risk", version, trained)


def hashed(rows):
    """With the channels in another order than the corpus has them."""
    return input_hash(Interview(acoustics=Acoustics(CHANNELS[::-1], rows[:, ::-1])), "risk")


def verdicts(report):
    return {check["name"]: check["verdict"] for check in report["checks"]}


@pytest.mark.parametrize("model", MODELS)
def test_it_fails_shuffled_labels_and_overconfidence_and_passes_a_better_model(clinic, bundles, model):
    sound, shuffled = bundles[model]
    noise, overconfident, good = (register(clinic, each) for each in (shuffled, sharpened(sound, 8), sound))
    assert [gate(clinic, model, version)["verdict"] for version in (noise, overconfident)] == ["fail", "fail"]
    with pytest.raises(TenutoError, match=r"not shown to beat a constant.*--override --reason"):
        promote(clinic, model, noise)

    assert promote(clinic, model, noise, "a pilot")["evidence"]["verdict"] == "fail"
    report = gate(clinic, model, overconfident)
    assert (report["verdict"], verdicts(report)["calibration"]) == ("fail", "fail")
    assert report["checks"][0]["estimate"] < 0  # although its loss is the better
    move = promote(clinic, model, good)
    assert (move["action"], move["evidence"]["verdict"], move["evidence"]["people"]) == ("promote", "pass", 100)

    report = gate(clinic, model, noise)
    assert (report["verdict"], report["checks"][0]["verdict"]) == ("fail", "fail")
    assert (report["cohort"]["uses"], report["cohort"]["versions"]) == (6, 3)
    assert {"error", "constant", "length_only", "latency", "subgroup ward=A"} < verdicts(report).keys()
    assert "patient" not in json.dumps(gates_of(open_ledger(clinic), model))


@pytest.mark.parametrize("version", [1, 2])
def test_people_that_either_version_trained_on_are_left_out(clinic, bundles, version):
    install(clinic, *reversed(bundles["risk"]))
    hide_test_people(clinic, version, but=3)
    report = gate(clinic, "risk")
    assert (report["verdict"], report["people"], report["left_out"]) == ("inconclusive", 3, {"trained_on": 97})
    assert (report["more_people"], {check["estimate"] for check in report["checks"]}) == (17, {None})


def test_abstaining_is_not_free_and_thresholds_are_off(clinic, bundles):
    sound = bundles["risk"][0]
    choosy = install(clinic, sound, replace(sound, config=sound.config | {"min_confidence": 0.99}))
    silent = register(clinic, replace(sound, config=sound.config | {"channels": [name * 2 for name in CHANNELS]}))
    hide_test_people(clinic, choosy, but=25)
    report = gate(clinic, "risk", choosy)
    assert (report["checks"][0]["estimate"], report["checks"][0]["verdict"], report["too_uncertain"]) == (0, "pass", 25)
    report = gate(clinic, "risk", silent)
    assert (report["verdict"], report["abstained"]["challenger"]) == ("fail", report["interviews"])


def test_a_version_that_answers_nobody_fails_however_poor_its_rival(clinic, bundles):
    sound = bundles["risk"][0]
    silent = register(clinic, replace(sound, config=sound.config | {"channels": [name * 2 for name in CHANNELS]}))
    assert verdicts(gate(clinic, "risk", silent))["unanswered"] == "fail"
    install(clinic, sharpened(sound, -3), sound)
    report = gate(clinic, "risk", silent)
    assert (report["checks"][0]["verdict"], report["verdict"]) == ("pass", "fail")


def test_a_shadow_gains_nothing_from_the_champions_threshold_and_must_not_keep_failing(clinic, bundles):
    sound, ledger, scale = bundles["risk"][0], open_ledger(clinic), clinic.settings.scale
    choosy = replace(sound, config=sound.config | {"min_confidence": 0.99})
    install(clinic, choosy, sound)
    record_serving(ledger, "risk", 1, scale, {})
    for i, (score, _, rows) in enumerate(patients(40, seed=1)):
        old, new = (load_scorer(b).predict(Interview(acoustics=Acoustics(CHANNELS, rows))) for b in (choosy, sound))
        record_shadow(ledger, answer := answered(ledger, 1, old), "risk", 2, new if i % 2 else None, hashed(rows))
        with ledger.begin() as connection:
            add_label(connection, Label(score, prediction_id=answer), scale)
    report = gate(clinic, "risk")
    assert (report["shadow_pairs"] > 10, report["checks"][0]["estimate"]) == (True, 0)
    assert (verdicts(report)["shadow_failures"], report["verdict"]) == ("fail", "fail")


@pytest.mark.parametrize("model", MODELS)
def test_the_corpus_replayed_or_given_as_a_cohort_is_no_evidence(clinic, bundles, model, tmp_path):
    install(clinic, *bundles[model])
    record_serving(ledger := open_ledger(clinic), model, 1, clinic.settings.scale, {})
    for i, (score, said, rows) in enumerate([PEOPLE[0], PEOPLE[-1]]):
        digest = (
            hashed(rows) if model == "risk" else input_hash(Interview(utterances=(Utterance(" ".join(said)),)), model)
        )
        with ledger.begin() as connection:
            answer = add_answer(connection, model, 1, Prediction(), Context(f"new-{i}"))["prediction_id"]
            add_label(connection, Label(score, prediction_id=answer), clinic.settings.scale)
        record_shadow(ledger, answer, model, 2, Prediction(), digest)
    assert gate(clinic, model)["left_out"]["shadow_known_person"] == 2
    if model == "risk":  # these words are stock phrases, which no test for copies can tell apart
        with pytest.raises(TenutoError, match="is in the test split"):
            gate(clinic, model, data=write_cohort(tmp_path / "copy", PEOPLE[-30:]))


def test_a_person_who_was_trained_on_is_left_out_in_any_source(clinic, bundles, tmp_path):
    later = write_cohort(tmp_path / "later", patients(10, seed=2), split=lambda _: "test", person="patient-{}".format)
    ingest(clinic, later, Reading(), "later")
    install(clinic, *reversed(bundles["risk"]))
    assert gate(clinic, "risk")["left_out"]["trained_on"] == 10


def test_versions_on_different_scales_are_not_compared(clinic, bundles):
    install(clinic, bundles["risk"][0], replace(bundles["risk"][0], scale="phq9"))
    with pytest.raises(TenutoError, match="on phq9 cannot be compared with the champion, on phq8"):
        gate(clinic, "risk")


def test_labelled_shadow_pairs_settle_an_inconclusive_gate(clinic, bundles):
    sound, shuffled = bundles["risk"]
    install(clinic, shuffled, sound)
    hide_test_people(clinic, 2, but=0)
    with pytest.raises(TenutoError, match=r"about 20 more labelled people from `tenuto shadow risk`"):
        promote(clinic, "risk")
    with pytest.raises(TenutoError, match="is the champion"):
        shadow(clinic, "risk", 1)
    assert shadow(clinic, "risk")["pairs"] == 0

    ledger, scale, scorers = open_ledger(clinic), clinic.settings.scale, list(map(load_scorer, (shuffled, sound)))
    record_serving(ledger, "risk", 1, scale, {})
    contexts = [Context("patient-3"), Context(monitored=False), Context("failed"), Context("unlabelled")]
    visits = patients(104, seed=1)
    for (score, _, rows), context in zip([*visits, visits[-1]], contexts + [Context()] * 101, strict=True):
        old, new = (scorer.predict(Interview(acoustics=Acoustics(CHANNELS, rows))) for scorer in scorers)
        answer = answered(ledger, 1, old, context)
        record_shadow(ledger, answer, "risk", 2, None if context.person == "failed" else new, hashed(rows))
        if context.person != "unlabelled":
            with ledger.begin() as connection:
                add_label(connection, Label(score, prediction_id=answer), scale)
    state = shadow(clinic, "risk")
    assert (state["pairs"], state["labelled"], state["failed"]) == (103, 102, 1)

    report = promote(clinic, "risk")["evidence"]
    assert [report["left_out"][f"shadow_{cause}"] for cause in ("failed", "unlabelled", "known_person")] == [1, 1, 1]
    assert (report["verdict"], report["shadow_pairs"]) == ("pass", report["people"] + 1)
    with ledger.connect() as connection:
        assert shadows_of(connection) == {}


def test_an_outside_cohort_clears_a_version_unless_another_fails_it(clinic, bundles, tmp_path):
    install(clinic, *reversed(bundles["risk"]))
    hide_test_people(clinic, 2, but=0)
    strangers = patients(100, seed=2)
    people = [*strangers, *PEOPLE[:3], strangers[0]]
    site = write_cohort(tmp_path / "site", people, person=lambda i: "patient-9" if i == 50 else "")
    report = tenuto("-C", clinic.root, "gate", "risk", "--data", site)
    assert (report["verdict"], report["left_out"]["trained_on"], report["left_out"]["repeated"]) == ("pass", 4, 1)

    others = patients(100, seed=3)
    mislabelled = write_cohort(tmp_path / "other", [(24 - score, *rest) for score, *rest in others])
    assert "fails the gate" in tenuto("-C", clinic.root, "gate", "risk", "--data", mislabelled, code=1)
    with pytest.raises(TenutoError, match="fails the gate against version 1 on an outside cohort"):
        promote(clinic, "risk")
    assert gate(clinic, "risk", data=write_cohort(mislabelled, others))["cohort"]["uses"] == 2
    with pytest.raises(TenutoError, match="not shown to be as good as version 1"):
        promote(configure(clinic, brier=0.01), "risk")
    assert promote(configure(clinic, brier=0.02), "risk")["evidence"]["cohort"]["outside"]


def test_an_outside_cohort_must_be_readable_on_the_scale_and_new(clinic, bundles, tmp_path):
    register(clinic, bundles["risk"][0])
    with pytest.raises(TenutoError, match="each was trained on"):
        gate(clinic, "risk", data=write_cohort(tmp_path / "a", PEOPLE[:20]))
    with pytest.raises(TenutoError, match="from 0 to 24"):
        gate(clinic, "risk", data=write_cohort(tmp_path / "b", [(27, *rest) for _, *rest in patients(6, seed=4)]))
    site = write_cohort(tmp_path / "c", patients(100, seed=4))
    assert gate(clinic, "risk", data=site)["verdict"] == "pass"
    (site / "acoustics.csv").write_text((site / "acoustics.csv").read_text() + "\n7,loud,1,1,1,1,1")
    with pytest.raises(TenutoError, match="loud"):
        gate(clinic, "risk", data=site)
