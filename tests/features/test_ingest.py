import shutil
import subprocess
from collections import Counter

import pytest

from planted import configure, write, write_plain_corpus
from tenuto.demo.corpus import write_corpus
from tenuto_core import versioning
from tenuto_core.errors import InputError, TenutoError
from tenuto_features.audit import audit
from tenuto_features.corpus.exclusion import exclude
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.store import read_recording, read_records


def stored(workspace):
    return {record.interview.id: record for record in read_records(workspace.data("raw"))}


def errors(workspace):
    return [(finding.code, finding.ids) for finding in audit(workspace) if finding.severity == "error"]


def git(workspace, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=workspace.root, text=True)


def test_people_keep_their_split_as_the_corpus_grows_and_git_learns_nothing(workspace, tmp_path):
    ingest(workspace, write_plain_corpus(tmp_path / "first"), Reading())
    before = {name: record.labels.split for name, record in stored(workspace).items()}
    assert Counter(before.values()) == {"train": 30, "dev": 10, "test": 10}
    tested = next(name for name, split in before.items() if split == "test")
    later = {"labels.csv": f"id,score,person\nagain,3,{tested}\nnew,9,", "utterances.csv": "id,text\nagain,x\nnew,y"}
    assert ingest(workspace, write(tmp_path / "later", later), Reading()).added == 2
    after = {name: record.labels.split for name, record in stored(workspace).items()}
    assert after.items() >= {**before, "again": "test"}.items()
    assert "case-" not in git(workspace, "log", "-p") + git(workspace, "status", "--porcelain")
    assert not any("case-" in str(path) for path in workspace.data("raw").rglob("*"))


def test_a_correction_is_reported_and_the_earlier_version_comes_back(workspace, tmp_path):
    corpus = write(tmp_path / "c", {"labels.csv": "id,score\na,1\nb,2", "utterances.csv": "id,text\na,x\nb,y"})
    ingest(workspace, corpus, Reading())
    result = ingest(workspace, write(corpus, {"labels.csv": "id,score\na,1\nb,20"}), Reading())
    assert (result.added, result.changed, [(f.code, f.ids) for f in result.findings]) == (0, 1, [("replaced", ["b"])])
    git(workspace, "checkout", "HEAD~1", "data/raw.dvc")
    versioning.dvc(workspace, "checkout", "data/raw.dvc")
    assert stored(workspace)["b"].labels.score == 2


def test_words_voice_and_labels_can_arrive_apart(workspace, tmp_path):
    parts = {
        "utterances.csv": "id,speaker,text\na,interviewer,how are you\na,participant,tired",
        "acoustics.csv": "id,pitch\na,1\na,2",
        "labels.csv": "id,score\na,12",
    }
    for number, (name, content) in enumerate([*parts.items(), ("utterances.csv", "id,text\na,very tired")]):
        ingest(workspace, write(tmp_path / str(number), {name: content}), Reading())
    record = stored(workspace)["a"]
    interview = read_recording(workspace.data("raw"), record).interview
    assert (record.labels.score, interview.turns[0].text, interview.acoustics.rows.tolist()) == (
        12,
        "very tired",
        [[2]],
    )


def test_a_corrected_transcript_is_aligned_to_the_stored_frames(workspace, tmp_path):
    first = {"transcripts/a.csv": "start,end,text\n0,1,x", "acoustics/a.csv": "time,pitch\n0,100\n1,200"}
    ingest(workspace, write(tmp_path / "first", first), Reading())
    result = ingest(workspace, write(tmp_path / "later", {"transcripts/a.csv": "start,end,text\n1,2,x"}), Reading())
    assert any("changed: transcript, acoustics" in finding.message for finding in result.findings)
    assert read_recording(workspace.data("raw"), stored(workspace)["a"]).aligned().acoustics.rows[0, 0] == 200


def test_naming_another_participant_does_not_keep_the_first_ones_voice(workspace, tmp_path):
    said = {"utterances.csv": "id,speaker,text\na,Lee,Well?\na,Sam,Tired."}
    ingest(workspace, write(tmp_path / "first", said | {"acoustics.csv": "id,pitch\na,200\na,100"}), Reading("Lee"))
    assert "another speaker's" in ingest(workspace, write(tmp_path / "later", said), Reading("Sam")).findings[0].message


def test_a_blank_score_keeps_the_stored_one_and_says_so(workspace, tmp_path):
    corpus = write(tmp_path / "c", {"labels.csv": "id,score\na,3", "a.txt": "x"})
    ingest(workspace, corpus, Reading())
    assert "stays" in ingest(workspace, write(corpus, {"labels.csv": "id,score\na,"}), Reading()).findings[0].message


def test_a_broken_file_loses_nothing_and_is_an_error_until_it_is_mended_or_excluded(workspace, tmp_path):
    said = "Dr Quill: Well?\nMorgan Reyes: Tired."
    files = {"labels.csv": "id,score\nfirst,1\nsecond,2", "transcripts/first.txt": said, "transcripts/second.txt": said}
    corpus, reading = write(tmp_path / "c", files), Reading(interviewers=["Dr Quill"])
    unclear = ingest(workspace, corpus, Reading())
    assert ("'Dr Quill', 'Morgan Reyes'" in unclear.findings[0].message, stored(workspace)) == (True, {})
    ingest(workspace, corpus, reading)

    broken = write(tmp_path / "later", {"transcripts/second.txt": said + "\nAda Quill: Hello."})
    assert ingest(workspace, broken, reading).kept == 1
    assert stored(workspace)["second"].interview.turns[0].text == "Tired."
    assert errors(workspace) == [("unreadable", ["second"])]
    assert exclude(workspace, ["second"], None, undo=False) == [{"source": "own", "id": "second"}]
    assert errors(workspace) == []
    assert exclude(workspace, ["second"], None, undo=True) == []
    assert ingest(workspace, corpus, reading).changed == 0
    assert errors(workspace) == []

    assert "second" not in git(workspace, "log", "-p", "--", "data") + git(workspace, "log")
    assert not any(b"Quill" in path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())


def test_sources_keep_their_ids_and_terms_and_are_not_mixed(workspace, tmp_path):
    write_corpus(tmp_path / "daic", people=5)
    ingest(workspace, tmp_path / "daic", Reading())
    files = {"labels.csv": "id,score\n9001,27", "utterances.csv": "id,text\n9001,x", "acoustics.csv": "id,f0\n9001,1"}
    own = write(tmp_path / "own", files)
    with pytest.raises(InputError, match="has the daic-woz layout"):
        ingest(workspace, own, Reading(), "daic-woz")
    assert ingest(workspace, own, Reading(), scale="phq9", licence="consented").added == 1
    assert ingest(workspace, own, Reading()).findings[-1].message == "consented"
    assert {code for code, _ in errors(workspace)} == {"scale_mismatch", "channel_mismatch"}
    assert errors(configure(workspace, sources="[daic-woz]")) == []
    assert errors(configure(workspace, sources="[own]", scale="phq9")) == []
    with pytest.raises(InputError, match="say which, with --source"):
        exclude(workspace, ["9001"], None, undo=False)


def test_extractors_differ_by_their_channels_or_their_names(workspace, tmp_path):
    corpus = write(tmp_path / "a", {"acoustics.csv": "id,pitch,energy\na,1,2\nb,3,4"})
    ingest(workspace, corpus, Reading(), extractor="Praat")
    ingest(workspace, write(tmp_path / "b", {"acoustics.csv": "id,Energy,pitch\nc,3,4"}), Reading())
    assert errors(workspace) == []
    result = ingest(workspace, write(tmp_path / "c", {"acoustics.csv": "id,pitch,tilt\nd,5,6"}), Reading())
    assert ("missing: energy; unexpected: tilt" in result.findings[0].message, result.findings[0].ids) == (True, ["d"])
    assert (
        "librosa, not Praat" in ingest(workspace, corpus, Reading(), "other", extractor="librosa").findings[0].message
    )


def test_an_id_that_a_spreadsheet_shortened_is_pointed_out(workspace, tmp_path):
    corpus = write(tmp_path / "c", {"labels.csv": "id,score\n7,1", "transcripts/007.txt": "x"})
    assert "7 may be 007" in ingest(workspace, corpus, Reading()).findings[0].message


def test_a_partial_checkout_loses_nothing(workspace, tmp_path):
    corpus = write(tmp_path / "c", {"utterances.csv": "id,text\na,x\nb,y"})
    ingest(workspace, corpus, Reading())
    shutil.rmtree(next(workspace.data("raw").glob("*/")))
    with pytest.raises(TenutoError, match="dvc pull"):
        ingest(workspace, corpus, Reading())
