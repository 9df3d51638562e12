import shutil
import subprocess
from collections import Counter

import pytest

from planted import write, write_plain_corpus
from tenuto.demo.corpus import write_corpus
from tenuto_core import versioning
from tenuto_core.errors import InputError, TenutoError
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.recording import Reading
from tenuto_features.corpus.store import read_recording, read_records


def stored(workspace):
    return {record.interview.id: record for record in read_records(workspace.data("raw"))}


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


def test_a_correction_neither_moves_a_split_nor_hides_a_leak(workspace, tmp_path):
    first = {"labels.csv": "id,score,split,person\na,1,test,\nb,1,test,p", "utterances.csv": "id,text\na,x\nb,y"}
    ingest(workspace, write(tmp_path / "first", first), Reading())
    labels = "id,score,split,person\na,1,,q\nb,99,train,p\nc,1,train,p"
    result = ingest(
        workspace, write(tmp_path / "later", {"labels.csv": labels, "utterances.csv": "id,text\nc,z"}), Reading()
    )
    assert [(f.code, f.ids) for f in result.findings][:2] == [("label_out_of_range", ["b"]), ("split_leak", ["c"])]
    assert {name: record.labels.split for name, record in stored(workspace).items()} == {"a": "test", "b": "test"}


def test_each_fault_is_found_and_the_rest_is_kept(workspace, tmp_path):
    long = "word " * 40
    labels = """id,score,label,split,person
        ok,3,0,,
        high,27,,,
        half,2.5,,,
        conflict,10,0,,
        absent,4,,,
        one,1,,train,p
        two,1,,test,p
        original,5,,,
        copy,5,,,
        broken,5,,,"""
    texts = [f"{name},hello" for name in ("ok", "high", "half", "conflict", "one", "two", "unlabelled")]
    files = {
        "labels.csv": labels,
        "utterances.csv": "\n".join(["id,text", *texts, f"original,{long}", f"copy,{long}"]),
        "transcripts/broken.csv": 'text\n"unclosed',
    }
    result = ingest(workspace, write(tmp_path / "c", files), Reading())
    assert {finding.code: (finding.severity, finding.ids) for finding in result.findings} == {
        "label_out_of_range": ("error", ["high", "half"]),
        "split_leak": ("error", ["one", "two"]),
        "duplicate_interview": ("error", ["copy"]),
        "unreadable": ("error", ["broken"]),
        "label_conflict": ("warning", ["conflict"]),
        "missing_label": ("warning", ["unlabelled"]),
        "missing_data": ("warning", ["absent"]),
    }
    assert stored(workspace).keys() == {"ok", "conflict", "original", "unlabelled"}


def test_two_extractors_are_not_mixed(workspace, tmp_path):
    ingest(workspace, write(tmp_path / "a", {"acoustics.csv": "id,pitch,energy\na,1,2"}), Reading())
    assert ingest(workspace, write(tmp_path / "b", {"acoustics.csv": "id,Energy,pitch\nb,3,4"}), Reading()).added == 1
    result = ingest(workspace, write(tmp_path / "c", {"acoustics.csv": "id,pitch,tilt\nc,5,6"}), Reading())
    assert "missing: energy; unexpected: tilt" in result.findings[-1].message.lower()
    assert stored(workspace).keys() == {"a", "b"}


def test_two_scales_are_not_mixed(workspace, tmp_path):
    params = workspace.root / "params.yaml"
    params.write_text(params.read_text().replace("scale: phq8", "scale: phq9"))
    write_corpus(tmp_path / "daic", people=5)
    with pytest.raises(InputError, match="scored on phq8"):
        ingest(workspace, tmp_path / "daic", Reading())


def test_a_partial_checkout_loses_nothing(workspace, tmp_path):
    corpus = write(tmp_path / "c", {"utterances.csv": "id,text\na,x\nb,y"})
    ingest(workspace, corpus, Reading())
    shutil.rmtree(next(workspace.data("raw").iterdir()))
    with pytest.raises(TenutoError, match="dvc pull"):
        ingest(workspace, corpus, Reading())
