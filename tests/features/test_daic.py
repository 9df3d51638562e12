import shutil

import numpy as np
import pytest

import tenuto
from planted import write
from tenuto_core.errors import InputError
from tenuto_features.corpus.daic import DAIC_WOZ, E_DAIC
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.reading import Reading
from tenuto_features.formats.frames import COVAREP

TRANSCRIPT = (
    "start_time\tstop_time\tspeaker\tvalue\r\n0\t0.01\tEllie\tyeah3 (yeah)\r\n\r\n"
    "0.01\t0.05\tParticipant\t<sync> not great\r\n300\t301\tParticipant\twho is there\r\n500\t501\tParticipant\r\n"
)
GAZE = "frame, timestamp, confidence, success, x_0, y_0\n1, 0.02, 0.9, 1, 0.25, -1.#IND\n2, 0.03, 0, 0, 0, 0\n"
BY_MACHINE = 'Start_Time,End_Time,Text,Confidence\n1,2, how are you,0.9\n3,4,"tired, mostly",0.9\n0.5,9,bye,0.8\n'


def frame(f0, voiced, rest="1"):
    return ",".join([str(f0), str(voiced), *[rest] * 72]) + "\n"


FRAMES = frame(999, 1) + frame(100, 1) + frame(120, 1, "-Inf") + frame(500, 0, "3") + frame(0, 0, "0")


def woz(folder, name):
    files = {"TRANSCRIPT.csv": TRANSCRIPT, "COVAREP.csv": FRAMES, "CLNF_gaze.txt": GAZE}
    files["FORMANT.csv"] = "1,1,1,1,1\n500,2,3,4,5\n0,0,0,0,0\n"
    litter = {f"._{name}_TRANSCRIPT.csv": "\0\5"}
    return write(folder / f"{name}_P", {f"{name}_{end}": text for end, text in files.items()} | litter)


def extended(folder, name):
    files = {
        f"{name}_Transcript.csv": BY_MACHINE,
        f"features/{name}_OpenSMILE2.3.0_egemaps.csv": "name;frameTime;Loudness_sma3\n'a';1.0;2\n'a';1.5;4\n'a';8;1\n",
        f"features/{name}_OpenSMILE2.3.0_mfcc.csv": "name;frameTime;pcm_fftMag_mfcc[0]\n'a';1.0;7\n",
        f"features/{name}_OpenFace2.1.0_Pose_gaze_AUs.csv": "frame,timestamp,confidence,success,gaze_0_x\n1,1,1,1,0.5",
    }
    return write(folder / f"{name}_P", files)


def first(track):
    return dict(zip(track.channels, track.rows[0], strict=True))


@pytest.mark.parametrize("form", ["folder", "zip", "nested zip", "transcript"])
def test_invalid_frames_are_left_out_in_every_form(tmp_path, form):
    folder = woz(tmp_path, 300)
    path = {
        "folder": lambda: folder,
        "zip": lambda: shutil.make_archive(folder, "zip", folder),
        "nested zip": lambda: shutil.make_archive(folder, "zip", tmp_path, "300_P"),
        "transcript": lambda: folder / "300_TRANSCRIPT.csv",
    }[form]()
    read = tenuto.read_interview(path, tracks=True)
    assert [utterance.text for utterance in read.utterances] == ["yeah", "not great", "who is there"]
    voice = first(read.acoustics)
    assert len(voice) == 150
    assert [voice[name] for name in ("F0_mean", "F0_std", "Rd_mean", "Rd_conf_mean", "words")] == [110, 10, 1, 2, 2]
    assert np.isnan(read.acoustics.rows[1, : 2 * len(COVAREP)]).all()
    assert (first(read.tracks["formant"])["F1_mean"], first(read.tracks["gaze"])["gaze_0_x_mean"]) == (500, 0.25)


@pytest.mark.parametrize("packed", [False, True])
def test_e_daic_as_it_is_downloaded(tmp_path, packed):
    folder = extended(tmp_path / "data", 318)
    if packed:
        shutil.make_archive(folder, "gztar", folder.parent, folder.name)
        shutil.rmtree(folder)
    write(
        tmp_path, {"labels/dev_split.csv": "Participant_ID,Gender,PHQ_Binary,PHQ_Score,PCL-C (PTSD)\n318,male ,0,12,1"}
    )
    for path in (tmp_path, tmp_path / "data", *(tmp_path / "data").iterdir()):
        corpus = open_corpus(path, Reading())
        labels = corpus.labels["318"]
        assert (corpus.source, labels.split, labels.positive(10)) == (E_DAIC, "dev", True)
        assert labels.attributes == {"gender": "male"}
        read = tenuto.read_interview(path, tracks=True)
        assert [(turn.start, turn.text) for turn in read.turns] == [
            (1, "how are you"),
            (3, "tired, mostly"),
            (4, "bye"),
        ]
        means = [track.rows[0, 0] for track in (read.acoustics, read.tracks["mfcc"], read.tracks["gaze"])]
        assert means == [3, 7, 0.5]


@pytest.mark.parametrize(("name", "lag"), [(318, 34.319917), (321, 3.8379167), (341, 6.1892), (362, 16.8582)])
def test_times_are_corrected_in_this_corpus_only(tmp_path, name, lag):
    lagging = write(tmp_path / f"{name}_P", {f"{name}_TRANSCRIPT.csv": TRANSCRIPT})
    assert tenuto.read_interview(lagging).turns[0].start == pytest.approx(0.01 + lag)
    write(lagging, {f"{name}_TRANSCRIPT.csv": TRANSCRIPT.replace("Ellie", "Nurse")})
    assert tenuto.read_interview(lagging).turns[0].start == 0.01
    write(tmp_path, {f"own/transcripts/{name}.csv": TRANSCRIPT})
    assert tenuto.read_interview(tmp_path / "own").turns[0].start == 0.01


def test_an_interruption_is_cut(tmp_path):
    assert [turn.text for turn in tenuto.read_interview(woz(tmp_path, 444)).turns] == ["not great"]


def test_labels_come_from_the_official_splits(tmp_path):
    files = {
        "train_split_Depression_AVEC2017.csv": "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender,PHQ8_Sleep\n409,0,10,1,\n",
        "test_split_Depression_AVEC2017.csv": "participant_ID,Gender\n300,1\n301,0\n",
        "full_test_split.csv": "Participant_ID,PHQ_Binary,PHQ_Score,Gender\n300,0,2,1\n",
    }
    corpus = open_corpus(write(tmp_path, files), Reading())
    assert corpus.source == DAIC_WOZ
    assert {name: (entry.split, entry.score, entry.positive(10)) for name, entry in corpus.labels.items()} == {
        "409": ("train", 10, True),
        "300": ("test", 2, False),
        "301": ("test", None, None),
    }


def test_the_one_truncated_archive_gives_its_whole_members_and_another_is_named(tmp_path):
    for name in (440, 441):
        folder = woz(tmp_path, name)
        shutil.make_archive(folder, "zip", folder)
        shutil.rmtree(folder)
        folder.with_suffix(".zip").write_bytes(folder.with_suffix(".zip").read_bytes()[:-60])
    assert first(tenuto.read_interview(tmp_path / "440_P.zip").acoustics)["F0_mean"] == 110
    with pytest.raises(InputError, match=r"441_P\.zip cannot be unpacked"):
        tenuto.read_interview(tmp_path / "441_P.zip")


def test_the_audit_lists_known_errors_the_licence_and_the_overlap(workspace, tmp_path):
    woz(tmp_path / "woz", 444)
    write(
        woz(tmp_path / "woz", 451),
        {"451_TRANSCRIPT.csv": "start_time\tstop_time\tspeaker\tvalue\n0\t1\tParticipant\thi"},
    )
    write(tmp_path / "woz", {"451_P/451_CLNF_gaze.txt": GAZE + "3, 0.04"})
    result = ingest(workspace, tmp_path / "woz", Reading())
    found = [(f.code, f.severity, f.ids) for f in result.findings]
    assert (result.source, result.interviews) == ("daic-woz", 2)
    assert {f[1] for f in found} == {"warning", "note"}
    for expected in (
        ("known_error", "note", ["444"]),
        ("known_error", "note", ["451"]),
        ("unreadable", "warning", ["451"]),
    ):
        assert expected in found
    assert "research only" in result.findings[-1].message

    for name in (444, 600):
        extended(tmp_path / "e", name)
    errors = [(f.code, f.ids) for f in ingest(workspace, tmp_path / "e", Reading()).findings if f.severity == "error"]
    assert errors == [("channel_mismatch", ["444", "600"]), ("duplicate_interview", ["444"])]
