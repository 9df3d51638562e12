import shutil

import numpy as np
import pytest

import tenuto
from planted import write
from tenuto_core.errors import InputError
from tenuto_features.corpus.daic import COVAREP, parse_covarep
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.recording import Reading

TRANSCRIPT = (
    "start_time\tstop_time\tspeaker\tvalue\r\n0\t0.01\tEllie\thi\r\n\r\n0.01\t0.05\tParticipant\t<sync> not great\r\n"
    "300\t301\tParticipant\twho is there\r\n500\t501\tParticipant\t\r\n"
)


def frame(f0, voiced, rest="1"):
    return ",".join([str(f0), str(voiced), *[rest] * 72]) + "\n"


FRAMES = frame(999, 1) + frame(100, 1) + frame(120, 1, "-Inf") + frame(500, 0, "3") + frame(0, 0, "0")


def interview(folder, name):
    return write(folder / f"{name}_P", {f"{name}_TRANSCRIPT.csv": TRANSCRIPT, f"{name}_COVAREP.csv": FRAMES})


@pytest.mark.parametrize("form", ["folder", "zip", "nested zip", "transcript"])
def test_invalid_frames_are_left_out_in_every_form(tmp_path, form):
    folder = interview(tmp_path, 300)
    path = {
        "folder": lambda: folder,
        "zip": lambda: shutil.make_archive(folder, "zip", folder),
        "nested zip": lambda: shutil.make_archive(folder, "zip", tmp_path, "300_P"),
        "transcript": lambda: folder / "300_TRANSCRIPT.csv",
    }[form]()
    read = tenuto.read_interview(path)
    assert [turn.text for turn in read.turns] == ["not great", "who is there"]
    first = dict(zip(read.acoustics.channels, read.acoustics.rows[0], strict=True))
    assert len(first) == 150
    assert [first[name] for name in ("F0_mean", "F0_std", "Rd_mean", "Rd_conf_mean", "words")] == [110, 10, 1, 2, 2]
    assert np.isnan(read.acoustics.rows[1, : 2 * len(COVAREP)]).all()


def test_known_errors_are_corrected_in_this_corpus_only(tmp_path):
    lagging = write(tmp_path / "318_P", {"318_TRANSCRIPT.csv": TRANSCRIPT})
    assert tenuto.read_interview(lagging).turns[0].start == pytest.approx(34.329917)
    write(lagging, {"318_TRANSCRIPT.csv": TRANSCRIPT.replace("Ellie", "Nurse")})
    assert tenuto.read_interview(lagging).turns[0].start == 0.01
    assert [turn.text for turn in tenuto.read_interview(interview(tmp_path, 444)).turns] == ["not great"]
    write(tmp_path, {"own/transcripts/318.csv": "start,end,text\n1,2,hello"})
    assert tenuto.read_interview(tmp_path / "own").turns[0].start == 1


def test_labels_come_from_the_official_splits(tmp_path):
    interview(tmp_path, 409)
    files = {
        "train_split_Depression_AVEC2017.csv": "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender,PHQ8_Sleep\n409,0,10,1,\n",
        "test_split_Depression_AVEC2017.csv": "participant_ID,Gender\n300,1\n301,0\n",
        "full_test_split.csv": "Participant_ID,PHQ_Binary,PHQ_Score,Gender\n300,0,2,1\n",
    }
    labels = open_corpus(write(tmp_path, files), Reading()).labels
    assert {name: (entry.split, entry.score, entry.positive(10)) for name, entry in labels.items()} == {
        "409": ("train", 10, True),
        "300": ("test", 2, False),
        "301": ("test", None, None),
    }


@pytest.mark.parametrize("text", [FRAMES + "1,2,3\n", frame(1, 1, "1,5"), frame(1, 1, "x"), ""])
def test_damaged_frames_are_refused(text):
    with pytest.raises(InputError, match=r"f\.csv"):
        parse_covarep(text.encode(), "f.csv")


@pytest.mark.parametrize("saved", ["1.5\t", "1,5;", "1.5;"])
def test_frames_from_a_spreadsheet(saved):
    assert parse_covarep((saved * 74)[:-1].encode(), "f.csv").values.tolist() == [[1.5] * 74]


def test_a_truncated_archive_is_named(tmp_path):
    with pytest.raises(InputError, match=r"440_P\.zip cannot be unpacked"):
        tenuto.read_interview(write(tmp_path, {"440_P.zip": "PK\3\4"}) / "440_P.zip")
