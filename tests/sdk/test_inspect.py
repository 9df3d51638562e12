import subprocess

from planted import write
from running import TENUTO, tenuto

TEAMS = "WEBVTT - a visit to the clinic, in March\n\n"
TEAMS += "00:01.000 --> 00:02.000\n<v Lee>Well?</v>\n\n00:02.000 --> 00:03.000\n<v Sam>Tired.\x1b[2J</v>"


def test_every_speaker_is_shown_unless_one_is_named(tmp_path):
    path = write(tmp_path, {"visit.vtt": TEAMS}) / "visit.vtt"
    shown = tenuto("inspect", path)
    assert (shown["speakers"], shown["participant"]) == (["Lee", "Sam"], None)
    assert shown["utterances"][0] == {"speaker": "Lee", "start": 1, "end": 2, "text": "Well?"}
    for naming in ("--participant", "sam"), ("--interviewer", "Lee"):
        assert tenuto("inspect", path, *naming)["utterances"] == shown["utterances"][1:]
    assert "the speakers are 'Lee', 'Sam'" in tenuto("inspect", path, "--participant", "Kim", code=1)


def test_frames_are_summarised(tmp_path):
    shown = tenuto("inspect", write(tmp_path, {"f.csv": "time,pitch\n0,100\n1,\n2,200"}) / "f.csv")
    assert shown == {"frames": 3, "start": 0, "end": 2, "channels": [{"name": "pitch", "valid": 2, "mean": 150}]}


def test_a_transcript_cannot_steer_the_terminal(tmp_path):
    path = write(tmp_path, {"visit.vtt": TEAMS}) / "visit.vtt"
    shown = subprocess.check_output([*TENUTO, "inspect", path], text=True)
    assert ("Tired." in shown, "\x1b" in shown) == (True, False)
