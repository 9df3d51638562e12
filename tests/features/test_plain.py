import numpy as np
import pytest

import tenuto
from planted import write
from tenuto_core.errors import InputError
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.readers import open_corpus, read_interviews
from tenuto_features.corpus.reading import Reading

DIALOGUE = "speaker,start,end,text\nA,0,1,How are you?\nB,1,3,Not so well\nB,8,9,Tired\n"


def read(path):
    interviews = list(read_interviews(path, Reading(tracks=True)))
    for error in (interview for interview in interviews if isinstance(interview, InputError)):
        raise error
    return {interview.id: interview for interview in interviews}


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


@pytest.mark.parametrize(
    "files",
    [
        {"transcripts/a.csv": DIALOGUE, "acoustics/a.csv": "time,pitch\n1,100\n2,120"},
        {"Transcripts/a.TSV": DIALOGUE.replace(",", "\t"), "Acoustics.csv": "id,time,pitch\na,1,100\na,2,120"},
        {"utterances.tsv": "id\tspeaker\tstart\tend\ttext\na\tB\t0:01\t0:03\tNot so well\na\tB\t8\t9\tTired"},
        {"a.srt": "1\n00:00:01,000 --> 00:00:03,000\nB: Not so well\n\n2\n00:00:08,000 --> 00:00:09,000\nB: Tired"},
    ],
)
def test_the_layout_in_each_of_its_forms(tmp_path, files):
    interview = read(write(tmp_path, {"labels.csv": "id,participant\na,B", **files}))["a"]
    assert [(turn.start, turn.end, turn.text) for turn in interview.turns] == [(1, 3, "Not so well"), (8, 9, "Tired")]
    assert len(files) == 1 or interview.acoustics.rows[0].tolist() == [110, 10, 2, 3]


def test_gaze_is_aligned_and_the_rest_of_the_face_is_dropped(tmp_path):
    face = "frame, timestamp, confidence, success, gaze_0_x, AU01_r\n1,1,1,1,0.5,3\n2,2,0,0,0,0\n"
    write(tmp_path, {"labels.csv": "id,participant\na,B", "transcripts/a.csv": DIALOGUE, "gaze/a.csv": face})
    gaze = read(tmp_path)["a"].tracks["gaze"]
    assert (gaze.channels[:3], gaze.rows[0, :2].tolist()) == (("gaze_0_x_mean", "gaze_0_x_std", "duration"), [0.5, 0])


def test_files_beside_the_labels_are_all_read_and_are_not_taken_for_daic(tmp_path):
    files = {"labels.csv": "id\na", "a.txt": "x", "b.txt": "y", "3_transcript.csv": "text\nz", "ages.csv": "id,age"}
    assert read(write(tmp_path, files)).keys() == {"a", "b", "3_transcript"}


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
        ({"utterances.csv": "id,text\na,x", "transcripts/a.csv": "text\nx"}, "given twice"),
        ({"utterances.csv": "id,text\na,x", "labels.csv": "id,file\na,../a.csv", "../a.csv": "text\nx"}, "not in"),
        ({"utterances.csv": "id,text\na,x", "acoustics/a.csv": "time,pitch\n0,1"}, "needs a `start`"),
        ({"transcripts/a.docx": "x"}, "is one of .csv"),
        ({"transcripts/a.csv": "id,text\na,x\na,y\nb,z"}, "several ids"),
        ({"transcripts/a.csv": "text\nx", "acoustics/a.csv": "pitch,tilt\n1,1"}, "no header with `time`"),
        ({"transcripts/a.srt": "", "transcripts/a.vtt": ""}, "given twice"),
        ({"transcripts/a.txt": ""}, "has no utterances"),
        ({"README.txt": ""}, "is no corpus"),
    ],
)
def test_a_fault_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "corpus", files))
