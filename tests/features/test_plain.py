import numpy as np
import pytest

import tenuto
from planted import write
from tenuto_core.errors import InputError
from tenuto_features.corpus.readers import open_corpus, read_interviews
from tenuto_features.corpus.recording import Labels, Reading

DIALOGUE = "speaker,start,end,text\nA,0,1,How are you?\nB,1,3,Not so well\nB,8,9,Tired\n"


def read(path):
    return {interview.id: interview for interview in read_interviews(path, Reading())}


def test_labels_name_the_participant_the_file_and_subgroups(tmp_path):
    labels = "id,score,split,person,participant,file,Site\n007,12,Validation,p1,B,visit.csv,north\n"
    write(tmp_path, {"labels.csv": labels, "transcripts/visit.csv": DIALOGUE, "transcripts/.DS_Store": ""})
    assert open_corpus(tmp_path, Reading()).labels == {"007": Labels("p1", "dev", 12, None, {"site": "north"})}
    [interview] = read(tmp_path).values()
    assert (interview.id, [turn.text for turn in interview.turns]) == ("007", ["Not so well", "Tired"])


def test_frames_are_aligned_and_an_utterance_past_them_has_no_values(tmp_path):
    frames = "time,pitch\n0.5,999\n1.0,100\n2.0,120\n2.5,\n3.0,999\n"
    write(tmp_path, {"labels.csv": "id,participant\na,B", "transcripts/a.csv": DIALOGUE, "acoustics/a.csv": frames})
    acoustics = read(tmp_path)["a"].acoustics
    assert acoustics.channels == ("pitch_mean", "pitch_std", "duration", "words")
    np.testing.assert_array_equal(acoustics.rows, [[110, 10, 2, 3], [np.nan, np.nan, 1, 1]])


@pytest.mark.parametrize(
    "acoustics", ["id,pitch\na,1\na,2\na,3", "id,pitch\na,2\na,3", "id,speaker,pitch\na,B,2\na,A,1\na,A,1\na,B,3"]
)
def test_the_interviewers_voice_is_left_out(tmp_path, acoustics):
    write(tmp_path, {"labels.csv": "id,participant\na,B", "transcripts/a.csv": DIALOGUE, "acoustics.csv": acoustics})
    assert read(tmp_path)["a"].acoustics.rows.tolist() == [[2], [3]]


def test_row_numbers_are_not_interviews(tmp_path):
    with pytest.raises(InputError, match="number the rows"):
        read(write(tmp_path, {"visit.csv": "id,speaker,text\n1,Dr Lee,hopeless?\n2,Sam,no"}) / "visit.csv")


def test_a_lone_table_keeps_people_apart(tmp_path):
    path = write(tmp_path, {"all.csv": "id,text\na,one\nb,two\na,three"}) / "all.csv"
    assert {name: len(interview.turns) for name, interview in read(path).items()} == {"a": 2, "b": 1}
    with pytest.raises(InputError, match="several interviews"):
        tenuto.read_interview(path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"acoustics.csv": "id,pitch,label\na,1,1"}, "`label` would be read as a voice channel"),
        ({"utterances.csv": "id,text\na,x", "labels.csv": "id,score\na,1\na,2"}, "line 3: id a is also on line 2"),
        ({"utterances.csv": "id,text\na,x", "labels.csv": "id,split\na,holdout"}, "`split` is 'holdout'"),
        ({"utterances.csv": "id,text\na,x", "transcripts/a.csv": "text\nx"}, "given twice"),
        ({"utterances.csv": "id,text\na,x", "labels.csv": "id,file\na,../a.csv", "../a.csv": "text\nx"}, "not in"),
        ({"utterances.csv": "id,text\na,x", "acoustics/a.csv": "time,pitch\n0,1"}, "needs a `start`"),
        ({"transcripts/a.docx": "x"}, "only .csv and .tsv"),
        ({"transcripts/a.csv": "id,text\na,x\na,y\nb,z"}, "several ids"),
        ({"transcripts/a.csv": "start,end,text\n1000,2000,x", "acoustics/a.csv": "time,pitch\n1,1"}, "in seconds"),
        ({"notes.txt": ""}, "is no corpus"),
    ],
)
def test_a_fault_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "corpus", files))
