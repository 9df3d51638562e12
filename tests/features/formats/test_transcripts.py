import csv
import html
import io
import json
from contextlib import suppress
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core.errors import InputError
from tenuto_features.formats.files import MAX_TRANSCRIPT_BYTES, File
from tenuto_features.formats.transcripts import read_transcript

SAVED = {
    "as it is": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ANSI": lambda text: text.encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "line ends converted twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "trailing spaces": lambda text: ("\n" + text.replace("\n", " \n") + "\n\n").encode(),
}


def read(name, data):
    """Each utterance's text, speaker, start and end."""
    return [astuple(u) for u in read_transcript(File.of(name, data if isinstance(data, bytes) else data.encode()))]


def clock(seconds, mark="."):
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{seconds % 60:06.3f}".replace(".", mark)


def table(turns, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(
        [("text", "speaker", "start", "end"), *turns]
    )
    return stream.getvalue()


def cues(turns, body, mark="."):
    return "".join(
        f"{i}\n{clock(start, mark)} --> {clock(end, mark)}\n{body(speaker, text)}\n\n"
        for i, (text, speaker, start, end) in enumerate(turns, 1)
    )


WRITERS = {
    "t.csv": lambda turns: table(turns, ","),
    "t.tsv": lambda turns: table(turns, "\t"),
    "excel.txt": lambda turns: table(turns, "\t"),
    "zoom.vtt": lambda turns: "WEBVTT\n\n" + cues(turns, "{}: {}".format),
    "zoom.txt": lambda turns: "WEBVTT\n\n" + cues(turns, "{}: {}".format),
    "teams.vtt": lambda turns: "WEBVTT\n\n" + cues(turns, lambda who, text: f"<v {who}>{html.escape(text)}</v>"),
    "t.srt": lambda turns: cues(turns, "{}: {}".format, ","),
    "whisperx.srt": lambda turns: cues(turns, "[{}]: {}".format, ","),
    "t.json": lambda turns: json.dumps(
        {"segments": [dict(zip(("text", "speaker", "start", "end"), turn, strict=True)) for turn in turns]}, indent=1
    ),
    "t.txt": lambda turns: "".join(f"[{clock(a)} - {clock(b)}] {who}: {text}\n" for text, who, a, b in turns),
}
WORDS = ["I", "slept", "badly,", "NA", "null", "42", "café", "R&D", "at 10:30", "why?", "so:", 'a "nap"', "x;y", "3<4"]
NAMES = ["Dr. Lee", "Patient 7", "SPEAKER_00", "Ana de Sá (she/her)", "iPhone"]
conversations = st.lists(
    st.tuples(st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join), st.sampled_from(NAMES), st.integers(1, 9000)),
    min_size=1,
    max_size=8,
).map(lambda said: [(text, who, 2000 * i + 0.25, 2000 * i + size / 8) for i, (text, who, size) in enumerate(said)])


@pytest.mark.parametrize("name", WRITERS)
@given(conversations, st.sampled_from([way for way in SAVED if way != "ANSI"]))
def test_what_is_written_is_read_back(name, turns, saved):
    assert read(name, SAVED[saved](WRITERS[name](turns))) == turns


@pytest.mark.parametrize("name", WRITERS)
@given(
    conversations,
    st.floats(0, 1),
    st.integers(0, 30),
    st.binary(max_size=6) | st.text("\n\r-><:0,\"'{[\0").map(str.encode),
)
def test_damage_gives_our_error_or_a_transcript(name, turns, where, lost, junk):
    data = WRITERS[name](turns).encode()
    at = int(where * len(data))
    with suppress(InputError):
        assert all(isinstance(text, str) for text, *_ in read(name, data[:at] + junk + data[at + lost :]))


CUE = "00:00:0{},000 --> 00:00:0{},000\n".format


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "t.vtt",
            "WEBVTT\n\n0:0:0.0 --> 0:1:7.250\n<v Guest>I slept well.</v>",
            [("I slept well.", "Guest", 0, 67.25)],
        ),
        (
            "t.vtt",
            "WEBVTT\n\n00:02.000 --> 00:04.000\n<v Host>\nHow was the week?",
            [("How was the week?", "Host", 2, 4)],
        ),
        (
            "t.vtt",
            "WEBVTT\n\nNOTE a remark\n\n00:01.000 --> 00:02.000 align:start\n<v.loud A>Well?</v> <v B><i>Tired</i>."
            "\n\nNOTE\nanother",
            [("Well?", "A", 1, 2), ("Tired.", "B", 1, 2)],
        ),
        (
            "zoom.vtt",
            f"WEBVTT\n\n1\n{CUE(1, 2)}Sam: I am\n\n2\n{CUE(2, 3)}Sam: 42\n\n3\n{CUE(3, 4)}Who is this?",
            [("I am 42", "Sam", 1, 3), ("Who is this?", "", 3, 4)],
        ),
        (
            "t.srt",
            f"1\n{CUE(1, 2)}Sam: I get up at\n7\n\n2\n{CUE(5, 6)}The thing is: I cannot.\n"
            f"3\n{CUE(6, 7)}- Lee: Why?\n- Sam: Pain.",
            [("I get up at 7 The thing is: I cannot.", "Sam", 1, 6), ("Why?", "Lee", 6, 7), ("Pain.", "Sam", 6, 7)],
        ),
        (
            "whisper.srt",
            f"1\n{CUE(1, 2)}I do not\n\n2\n{CUE(2, 3)}sleep.\n\n3\n{CUE(3, 4)}Monday: the worst.",
            [("I do not sleep.", "", 1, 3), ("Monday: the worst.", "", 3, 4)],
        ),
        (
            "t.json",
            '{"segments": [{"start": 1, "end": 2, "speaker": "A",'
            '"words": [{"word": "Only", "speaker": "A"}, {"word": "4"}]}]}',
            [("Only 4", "A", 1, 2)],
        ),
        (
            "t.srt",
            f"1\n{CUE(1, 2)}Sam: Bad.\n\n2\n{CUE(2, 3)}>> Hopeless?\n\n3\n{CUE(3, 4)}Most days?",
            [("Bad.", "Sam", 1, 2), ("Hopeless?", "", 2, 3), ("Most days?", "", 3, 4)],
        ),
        (
            "zoom.srt",
            f"1\n{CUE(1, 2)}Sam: I am\n\n2\n{CUE(2, 3)}Sam: tired.\n\n3\n{CUE(3, 4)}Why?",
            [("I am tired.", "Sam", 1, 3), ("Why?", "", 3, 4)],
        ),
        ("t.txt", "[SPEAKER_01]: Bad.\nWhy?", [("Bad.", "SPEAKER_01", None, None), ("Why?", "", None, None)]),
        ("t.csv", "speaker,text\nA,x\nTotal,", [("x", "A", None, None)]),
        ("whisper.tsv", "start\tend\ttext\n1000\t2500\tI slept well.\n", [("I slept well.", "", 1, 2.5)]),
        ("t.csv", "text\nNA\nnull\nNone\n", [(text, "", None, None) for text in ("NA", "null", "None")]),
        ("t.csv", "Name;Start;End;Text\nA;00:01:02,5;63,5;Fine", [("Fine", "A", 62.5, 63.5)]),
        (
            "t.txt",
            "I woke at 4:30\nHonestly: awful",
            [(t, "", None, None) for t in ("I woke at 4:30", "Honestly: awful")],
        ),
    ],
)
@pytest.mark.parametrize("saved", SAVED)
def test_what_other_readers_get_wrong(name, text, expected, saved):
    assert read(name, SAVED[saved](text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Visit 3, March\n\nDr Lee: How are you?\n\nSam: Tired.\nThe thing is: I worry.",
        "**Dr Lee:** How are you?\n**Sam:**\nTired. The thing is: I worry.",
        "Dr Lee  0:03\nHow are you?\n\nSam  0:07\nTired. The thing is: I worry.",
        "[Dr Lee] 10:02:03\nHow are you?\n\n[Sam] 10:02:07\nTired. The thing is: I worry.",
        "Dr Lee (00:03): How are you?\nSam (00:07): Tired. The thing is: I worry.",
        "00:03 Dr Lee: How are you?\n00:07 Sam:Tired. The thing is: I worry.",
        "Dr Lee - How are you?\nSam - Tired. The thing is: I worry.",
        "Dr Lee\uff1aHow are you?\nSam\uff1aTired. The thing is: I worry.",
    ],
)
def test_typed_transcripts_keep_their_speakers_apart(text):
    assert [turn[:2] for turn in read("t.txt", text)] == [
        ("How are you?", "Dr Lee"),
        ("Tired. The thing is: I worry.", "Sam"),
    ]


@pytest.mark.parametrize(
    "form",
    ["{1}: {2}", "{1} - {2}", "{1}\t{2}", "[{1}] {2}", "{1}\n{2}\n", "{0} {1}\n{2}", "{0}\t{1}\t{2}", "{1} {0}\n{2}"],
)
@pytest.mark.parametrize("names", [("Interviewer", "Participant"), ("He Wei", "Lee, Anna"), ("Speaker 1", "Speaker 2")])
def test_other_ways_to_name_speakers(form, names):
    turns = list(zip(["How are you?", "Around 4:30", "Why?", "Yes", "And?", "Yes"], names * 3, strict=True))
    text = "\n".join(form.format(f"00:00:0{i}", name, said) for i, (said, name) in enumerate(turns))
    assert [turn[:2] for turn in read("t.txt", text + "\nHe Wei stopped transcription")] == turns


@pytest.mark.parametrize("name", ["He Wei", "So", "I 1", "Ann Lee [she/her]", "Ann Lee, PhD | Clinical trials office"])
@pytest.mark.parametrize("file", ["zoom.vtt", "t.srt", "t.txt"])
def test_a_recurring_name_may_have_any_shape(name, file):
    turns = [(f"Turn {i}.", (name, "Sam")[i % 2], i, i + 1) for i in range(4)]
    assert read(file, WRITERS[file](turns)) == turns


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.srt", f"1\n{CUE(1, 2)}A: x\n\n2\n00:00:03,000 -> 00:00:04,000\nB: y", "line 6: a cue's times"),
        ("t.srt", f"1\n{CUE(1, 2)}A: x\n\n2\nB: y", "line 5: cue 2 has no times"),
        ("t.vtt", "just words", "has no cues"),
        ("t.json", '{"segments": [\n{"text": }', "line 2"),
        ("t.json", '{"segments": [{"start": "soon"}]}', "segments.0.start"),
        ("t.json", "[" * 100_000, "not Whisper's JSON"),
        ("t.csv", "Sprecher,text\nInterviewer,Well?\nSam,No.", "call it `speaker`"),
        ("t.csv", "speaker,text\nA,a\n,b\n,c\nB,d\n,e", "line 3: 3 rows have text and no `speaker`"),
        ("t.csv", "Sprecher,text\nI,a\nP,b\nI,c\nP,d", "call it `speaker`"),
        ("t.csv", "text," + ",".join(map(str, range(2000))), "2,000 columns"),
        ("t.json", "[" + "{}," * 200_001, "over the limit"),
        ("t.docx", "PK", "is one of .csv"),
        ("t.txt", "A: x\n" * 5001, "the limit is 5000"),
        ("t.txt", "x" * (MAX_TRANSCRIPT_BYTES + 1), "over the limit of 20 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_named_with_its_cause(name, text, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "speakers", "first", "last", "words"),
    [
        ("teams_docling.vtt", ["Speaker A", "", *(f"Speaker {x}" for x in "ABBABABA")], 4.963, 115.283, 64),
        ("podcast_voice_tags.vtt", ["Sarah", "Gillian"], 0, 25.35, 66),
        (
            "podcast_speakers.srt",
            ["Travis", "Sarah", "Travis", "Gilon", "Travis", "Gilon", "Travis", "Sarah", "Gilon", "Travis"],
            0.179,
            754.769,
            2492,
        ),
        ("jfk.srt", [""], 0, 11, 22),
        ("jfk.json", [""], 0, 11, 22),
        ("aligned_no_speakers.json", [""], 2.878, 10.199, 13),
        ("two_speakers_de.json", ["SPEAKER_02", "SPEAKER_01"], 0, 80.94, 125),
    ],
)
@pytest.mark.parametrize("saved", SAVED)
def test_real_files(real_data, name, speakers, first, last, words, saved):
    turns = read(name, SAVED[saved]((real_data / "formats" / name).read_text(encoding="utf-8")))
    assert ([turn[1] for turn in turns], turns[0][2], turns[-1][3]) == (speakers, first, last)
    assert sum(len(turn[0].split()) for turn in turns) == words
    assert turns == read(name, (real_data / "formats" / name).read_bytes())
