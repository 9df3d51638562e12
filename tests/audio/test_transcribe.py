"""`tenuto transcribe` on real WhisperX, with its smallest model."""

import json
import re
import subprocess
from pathlib import Path

import jiwer
import numpy as np
import pytest

from planted import configure
from recorded import RATE, conversation, save, stereo
from running import tenuto
from tenuto_features.formats.audio import read_sound
from tenuto_features.formats.files import File
from tenuto_features.formats.rttm import read_rttm
from tenuto_features.speech import environment

TINY = ("--model", "openai/whisper-tiny")


def words(utterances, speaker="participant"):
    return " ".join(re.findall(r"[a-z']+", " ".join(u["text"] for u in utterances if u["speaker"] == speaker).lower()))


def test_real_speech_is_transcribed_and_timed(real_data):
    folder = real_data / "speech"
    said = {each["id"]: each for each in tenuto("transcribe", folder, "--single-speaker", *TINY)}
    assert (len(said), [each["warnings"] for each in said.values()]) == (10, [[]] * 10)
    texts = {path.stem: path.read_text().lower() for path in (*folder.glob("*/*.lab"), *folder.glob("*/sense*.txt"))}
    assert jiwer.wer(list(texts.values()), [words(said[name]["utterances"]) for name in texts]) < 0.25

    grid = (folder / "spontaneous" / "cold_corpus.TextGrid").read_text()
    spoken = re.findall(r'([\d.]+)\s+([\d.]+)\s+"(\w.*)"', grid)
    openings = [(words([u])[:2], u["start"]) for u in said["cold_corpus"]["utterances"]]
    assert len(openings) >= 4
    for letters, at in openings:
        assert any(f"{word} ".startswith(letters) and float(a) - 0.1 < at < float(b) + 0.1 for a, b, word in spoken)

    turns = read_rttm(File.at(folder / "ami_turns" / "debug.development.rttm"))["dev00"]
    assert {u["speaker"] for u in said["dev00"]["utterances"]} == {"MEE009", "MEE012"}
    for u in said["dev00"]["utterances"]:
        assert any(t.speaker == u["speaker"] and t.start - 0.2 <= u["start"] <= t.end + 0.2 for t in turns)
    assert "marketing expert" in words(said["dev00"]["utterances"], "MEE012")
    assert "ready to begin" not in words(said["dev00"]["utterances"], "MEE012")


def test_bleed_is_audible_to_whisper_and_is_kept_out(real_data, tmp_path):
    [asked], [answer] = (
        read_sound(File.at(next((real_data / "speech").glob(name))))
        for name in ("librispeech/*.flac", "librivox/*0920.wav")
    )
    tracks, turns = conversation([("interviewer", asked), ("participant", answer)])
    sound = stereo(tracks["participant"], tracks["interviewer"], -12)
    save(tmp_path / "both.mp4", sound, 44_100, video=True)
    save(tmp_path / "left.wav", sound[0])
    both, left = tenuto("transcribe", tmp_path, "--channel", "left", "--single-speaker", *TINY)
    assert "curtain" in words(left["utterances"])
    assert "curtain" in words(both["utterances"], "interviewer") and "curtain" not in words(both["utterances"])
    assert "respectable" in words(both["utterances"])
    theirs = [u for u in both["utterances"] if u["speaker"] == "participant"]
    assert (theirs[0]["start"], theirs[-1]["end"]) == pytest.approx(turns[1][1:], abs=0.5)


def test_silence_noise_and_other_languages_are_not_made_into_english(tmp_path, speak):
    rng, time = np.random.default_rng(0), np.arange(10 * RATE) / RATE
    german = speak("Ich kann nachts nicht schlafen, und am Tag bin ich immer müde. Nichts macht mir mehr Freude.", "de")
    sounds = {"silence": 0 * time, "noise": rng.normal(0, 0.1, len(time)), "tone": 0.3 * np.sin(1_400 * time)}
    for name, sound in (sounds | {"late": np.append(rng.normal(0, 1e-4, 40 * RATE), german)}).items():
        save(tmp_path / f"{name}.flac", sound)
    said = {each["id"]: each for each in tenuto("transcribe", tmp_path, "--single-speaker", *TINY)}
    assert [said[name]["utterances"] for name in sounds] == [[]] * 3
    assert "no model for `de`" in said["late"]["warnings"][0]
    assert "ich" in words(said["late"]["utterances"]).split()


def test_a_bad_file_costs_no_other_and_a_bad_setting_is_named(tmp_path, speak, workspace):
    good = save(tmp_path / "in" / "good.mp3", speak("I took the bus here this morning."), 22_050)
    (tmp_path / "in" / "bad.wav").write_text("id,score")
    assert "bad.wav is not audio" in tenuto(
        "transcribe", tmp_path / "in", "--single-speaker", "--out", tmp_path / "out", *TINY, code=1
    )
    assert "this morning" in words(json.loads((tmp_path / "out" / "good.json").read_text())["utterances"])
    assert "say whose speech it is" in tenuto("transcribe", good, code=1)
    assert "does not know the language `zz`" in tenuto(
        "transcribe", good, "--single-speaker", "--language", "zz", *TINY, code=1
    )
    configure(workspace, model="no such/model/", diarizer="no such/model/")
    assert "cannot fetch no such/model/" in tenuto("-C", workspace.root, "transcribe", good, "--single-speaker", code=1)
    assert "set HF_TOKEN" in tenuto("-C", workspace.root, "transcribe", good, "--diarize", code=1)


def test_pyannotes_turns_are_transcribed(tmp_path, speak, workspace):
    builder = Path(__file__).with_name("untrained_diarizer.py")
    subprocess.run([environment.folder() / "bin" / "python", "-I", builder, tmp_path], check=True)
    configure(workspace, model="openai/whisper-tiny", diarizer=tmp_path)
    file = save(tmp_path / "a.wav", np.pad(speak("I took the bus here this morning."), 3 * RATE))
    [said] = tenuto("-C", workspace.root, "transcribe", file, "--diarize")
    assert "this morning" in words(said["utterances"], "speaker_1")
    assert said["utterances"][0]["start"] == pytest.approx(3, abs=0.3)
    assert "and not 2" in tenuto(
        "-C", workspace.root, "transcribe", file, "--diarize", "--participant", "speaker_1", code=1
    )
