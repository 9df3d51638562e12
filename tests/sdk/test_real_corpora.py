"""Each real corpus, from `init` to an HTTP answer."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from running import client, serving, tenuto, text_body, voice_body
from tenuto_features.corpus.readers import open_corpus, read_interviews
from tenuto_features.corpus.reading import Reading

MULTILINGUAL = ["--encoder", "paraphrase-multilingual-MiniLM-L12-v2"]


@pytest.mark.parametrize(
    ("name", "options", "model"),
    [
        ("dep_wor", ["--scale", "phq9"], "severity"),
        ("mmpsy", ["--scale", "phq9", *MULTILINGUAL], "severity"),
        ("parkinsons_voice", [], "risk"),
    ],
)
def test_from_init_to_an_answer(real_data, tmp_path, name, options, model):
    corpus, at = real_data / name, ("-C", tmp_path)
    tenuto("init", tmp_path, *options)
    tenuto(*at, "ingest", corpus)
    outcomes = {outcome["name"]: outcome for outcome in tenuto(*at, "train")}
    metrics = outcomes.pop(model)["metrics"]
    assert [outcome["reason"] for outcome in outcomes.values()] == [
        f"the corpus has no {'acoustics' if model == 'severity' else 'transcripts'}"
    ]
    if model == "severity":
        assert metrics["test_mae"] <= 0.9 * metrics["test_constant_mae"]
        assert metrics["out_of_fold_crps"] <= 0.97 * metrics["out_of_fold_ridge_crps"]
        assert all(0.87 <= metrics[f"out_of_fold_pit_90{stage}"] <= 0.93 for stage in ("_quarter", "_half", ""))
    tenuto(*at, "promote", model, *(["--override", "--reason", "40 people"] if model == "risk" else []))

    if model == "risk":
        study = tenuto(
            *at, "sweep", "paper-biomarkers", "--seeds", 0, "--set", "permutations=99", "families=entropy,coupling"
        )
        assert (study["skipped"], study["interviews"], len(study["rows"])) == (["coupling"], 32, 12)
        assert study["rows"][0]["stable"][0]["name"].startswith("entropy.")
        report = tenuto(*at, "report")
        assert report["risk"]["overall"]["rows"]["out of fold"]["auc"][0] == pytest.approx(metrics["out_of_fold_auc"])
        assert (report["lacks"], Path(report["path"]).read_text().count("<img")) == ([], 3)

    offline = {answer["id"]: answer for answer in tenuto(*at, "predict", model, corpus)}
    key = tenuto(*at, "keys", "create", "test", "--scope", "predict")["key"]
    body, figures = (text_body, ["score", "mean", "sd"]) if model == "severity" else (voice_body, ["probability"])
    with serving(*at, "up") as up, client(up["api"], key) as api:
        for interview in islice(read_interviews(corpus, Reading()), 20):
            answer = api.post(f"/v1/{model}", json=body(interview) | {"monitored": False}).json()
            assert [answer[f] for f in figures] == pytest.approx([offline[interview.id][f] for f in figures], abs=0.05)
        if name == "dep_wor":
            check_quiet_at_home_and_alarmed_elsewhere(api, at, real_data)


def check_quiet_at_home_and_alarmed_elsewhere(api, at, real_data):
    def drift_after(interviews):
        for interview in interviews:
            api.post("/v1/severity", json=text_body(interview)).raise_for_status()
        return tenuto(*at, "status")["models"]["severity"]["monitoring"]["drift"]

    own = open_corpus(real_data / "dep_wor", Reading())
    tested = [own.recordings[name]().interview for name, labels in own.labels.items() if labels.split == "test"]
    assert drift_after(tested)["state"] == "quiet"
    patients = read_interviews(real_data / "primock57" / "transcripts", Reading("patient"))
    lengths = [sum(len(turn.text.split()) for turn in interview.turns) for interview in tested]
    signals = {alarm["signal"] for alarm in drift_after(map(cut, patients, lengths, strict=False))["alarms"]}
    assert "embedding" in signals and "words" not in signals


def cut(interview, words):
    kept = []
    for turn in interview.turns:
        if said := turn.text.split()[:words]:
            kept.append(replace(turn, text=" ".join(said)))
            words -= len(said)
    return replace(interview, utterances=tuple(kept))
