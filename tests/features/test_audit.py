"""Each code finds a planted fault, and nothing else."""

import numpy as np
import pytest

from planted import CHANNELS, configure, write
from tenuto.demo.corpus import write_corpus
from tenuto_core import versioning
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading

VOCABULARY = (
    "today yesterday we they walked talked cooked worked with about the my our family friends garden kitchen school "
    "office morning evening and then because very quite often never dinner weather music reading sister brother"
)
WORDS = VOCABULARY.split()


@pytest.fixture(autouse=True)
def without_dvc(monkeypatch):
    monkeypatch.setattr(versioning, "commit_raw_data", lambda *_: None)


class Clean:
    """Forty interviews with nothing wrong, to plant a fault in."""

    def __init__(self):
        self.random, ids = np.random.default_rng(0), [f"i{number:02}" for number in range(40)]
        self.labels = {name: [int(self.random.integers(25)), "", "train", ""] for name in ids}
        self.said = {name: [self.turn(i) for i in range(2 * self.random.integers(8, 14))] for name in ids}
        self.voice = {name: self.random.normal(size=(40, len(CHANNELS))) for name in ids}

    def turn(self, i):
        text = " ".join(self.random.choice(WORDS, self.random.integers(8, 13)))
        return [("interviewer", "participant")[i % 2], i, i + 1 + self.random.random(), text]

    def write(self, folder):
        def table(header, rows):
            return "\n".join([header, *(",".join(map(str, row)) for row in rows)])

        files = {"labels.csv": table("id,score,label,split,person", ([n, *row] for n, row in self.labels.items()))}
        files |= {f"transcripts/{name}.csv": table("speaker,start,end,text", rows) for name, rows in self.said.items()}
        for name, rows in self.voice.items():
            files[f"acoustics/{name}.csv"] = table(",".join(["time", *CHANNELS]), ([i, *r] for i, r in enumerate(rows)))
        return write(folder, files)


def near_copy(corpus):
    corpus.said["i01"] = [[*row[:3], row[3].upper()] for row in corpus.said["i00"][:-2]]
    for row in corpus.said["i01"][1::2]:
        row[3] = row[3].rpartition(" ")[0] + " indeed"
    corpus.voice["i01"] = corpus.random.normal(size=(30, len(CHANNELS)))


def came_twice(corpus):
    corpus.said["i00"][:] = [corpus.turn(i) for i in range(26)]
    corpus.said["i01"] = corpus.said["i00"][:18] + [corpus.turn(i) for i in range(18, 26)]
    corpus.labels["i01"][2] = "test"


def copied_voice(corpus):
    corpus.voice["i01"] = corpus.voice["i00"].round(5)
    corpus.said["i01"] = [[*row[:3], corpus.turn(0)[3]] for row in corpus.said["i00"][:-2]]


def two_splits(corpus):
    corpus.labels["i00"][2:], corpus.labels["i01"][2:] = ["train", "p"], ["test", "p"]


def alike_people(corpus):
    corpus.labels["i00"][2:], corpus.labels["i01"][2:] = ["train", "07"], ["test", "7"]


def read_aloud(corpus):
    questions = ["Little interest or um pleasure in doing things?", '"Feeling down, depressed, or hopeless?"']
    questions += ["Poor appetite or overeating?", "Feeling tired or having little energy?"]
    for row, question in zip(corpus.said["i00"][::2], questions, strict=False):
        row[3] = question


def spanish(corpus):
    for i, row in enumerate(corpus.said["i00"]):
        row[3] = f"No puedo dormir desde hace {i} noches y estoy {'muy ' * (i % 3)}cansado todos los días"


def long_if_unwell(corpus):
    for name, rows in corpus.said.items():
        rows[1][3] = " ".join(corpus.random.choice(WORDS, 1 + 10 * corpus.labels[name][0]))


def leading_questions(corpus):
    for name, rows in corpus.said.items():
        rows[0][3] = (
            "do you still see your therapist" if corpus.labels[name][0] >= 10 else "where do you like to travel"
        )


def put(rows, at, value):
    rows[at] = value


FIRST, PAIR, ALL = ["i00"], ["i00", "i01"], [f"i{number:02}" for number in range(40)]


@pytest.mark.parametrize(
    ("plant", "expected"),
    [
        (lambda c: None, None),
        (near_copy, ("duplicate_interview", "error", PAIR)),
        (copied_voice, ("duplicate_interview", "error", PAIR)),
        (came_twice, ("duplicate_interview", "warning", PAIR)),
        (two_splits, ("split_leak", "error", PAIR)),
        (lambda c: put(c.labels, "i00 ", [c.labels["i00"][0], "", "test", ""]), ("split_leak", "error", FIRST)),
        (lambda c: put(c.labels["i00"], 0, 27), ("label_out_of_range", "error", FIRST)),
        (lambda c: put(c.labels["i00"], 0, 2.5), ("label_out_of_range", "error", FIRST)),
        (lambda c: put(c.labels["i00"], 0, "high"), ("label_out_of_range", "error", FIRST)),
        (lambda c: put(c.labels["i00"], slice(2), [10, 0]), ("label_conflict", "warning", FIRST)),
        (lambda c: put(c.labels, "i00 ", [1, "", "", ""]), ("label_conflict", "error", FIRST)),
        (lambda c: c.labels.pop("i00"), ("missing_label", "warning", FIRST)),
        (lambda c: c.voice.pop("i00"), ("missing_data", "warning", FIRST)),
        (lambda c: put(c.labels, "absent", [1, "", "", ""]), ("missing_data", "warning", ["absent"])),
        (lambda c: put(c.said["i00"][3], 2, 0), ("bad_times", "warning", FIRST)),
        (lambda c: put(c.voice, "i00", c.voice["i00"][:14]), ("bad_times", "warning", FIRST)),
        (lambda c: put(c.voice["i00"], np.s_[:, 0], 7), ("dead_channel", "warning", FIRST)),
        (lambda c: put(c.said["i00"][0], 0, "Mother"), ("many_speakers", "warning", FIRST)),
        (alike_people, ("split_leak", "warning", PAIR)),
        (spanish, ("language_mismatch", "warning", FIRST)),
        (read_aloud, ("questionnaire_read_aloud", "error", FIRST)),
        (long_if_unwell, ("shortcut", "warning", ALL)),
        (leading_questions, ("shortcut", "warning", ALL)),
        (lambda c: put(c.said["i00"][3], 3, '"unclosed'), ("unreadable", "error", FIRST)),
    ],
)
def test_a_planted_fault_is_found(workspace, tmp_path, plant, expected):
    corpus = Clean()
    plant(corpus)
    result = ingest(configure(workspace, languages="[en]"), corpus.write(tmp_path / "corpus"), Reading())
    assert [(f.code, f.severity, f.ids) for f in result.findings] == ([expected] if expected else [])
    assert [name for f in result.findings for name in f.left_out] == (FIRST if plant is came_twice else [])
    assert result.interviews == 40 - (result.findings != [] and result.findings[0].code == "unreadable")


def test_a_label_among_the_channels_and_frames_in_milliseconds_are_errors(workspace, tmp_path):
    labels = "id,score\n" + "".join(f"{i},{i}\n" for i in range(20))
    rows = "".join(f"{i},{i * j % 7},{i >= 10:d}\n" for i in range(20) for j in (1, 2))
    leaking = write(tmp_path / "a", {"labels.csv": labels, "acoustics.csv": "id,pitch,group\n" + rows})
    assert "`group` is constant" in ingest(workspace, leaking, Reading()).findings[0].message
    files = {"transcripts/a.csv": "start,end,text\n1,3,x\n4,6,y", "acoustics/a.csv": "time,f0\n0,1\n10,2\n20,3"}
    found = ingest(configure(workspace, languages="[en]"), write(tmp_path / "b", files), Reading(), "b").findings[0]
    assert (found.code, found.severity) == ("bad_times", "error")


@pytest.mark.parametrize("people", [8, 15, 60])
def test_stock_answers_are_no_copies_and_hide_none(workspace, tmp_path, people):
    write_corpus(tmp_path := tmp_path / "corpus", people)
    said = (tmp_path / "9001_P" / "9001_TRANSCRIPT.csv").read_text().splitlines()
    write(tmp_path, {"9999_P/9999_TRANSCRIPT.csv": "\n".join(said[:-4]).replace("well", "so").replace("um", "er")})
    findings = ingest(configure(workspace, languages="[en]"), tmp_path, Reading()).findings
    assert [(f.severity, f.ids) for f in findings if f.code == "duplicate_interview"] == [("error", ["9001", "9999"])]


def test_the_test_split_has_no_part_in_a_shortcut(workspace, tmp_path):
    corpus = Clean()
    long_if_unwell(corpus)
    for row in corpus.labels.values():
        row[2] = "test"
    assert ingest(configure(workspace, languages="[en]"), corpus.write(tmp_path / "corpus"), Reading()).findings == []


@pytest.mark.parametrize(
    ("name", "languages", "errors"),
    [
        ("dep_wor", "[en]", []),
        ("mmpsy", "[en, zh]", []),
        ("parkinsons_voice", "[en]", []),
        ("primock57", "[en]", []),
        ("mmpsy", "[en]", ["language_mismatch"]),
    ],
)
def test_real_corpora_raise_no_false_error(workspace, real_data, name, languages, errors):
    reading = Reading("patient" if name == "primock57" else None)
    findings = ingest(configure(workspace, scale="phq9", languages=languages), real_data / name, reading).findings
    assert [finding.code for finding in findings if finding.severity == "error"] == errors
    assert "questionnaire_read_aloud" not in [finding.code for finding in findings]
    assert name != "mmpsy" or "shortcut" in [finding.code for finding in findings]
