"""A synthetic corpus in the DAIC-WOZ layout, with a signal planted in both words and voice."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_features.formats.frames import COVAREP, FRAME_RATE

FIRST_ID = 9001  # far from the real corpus's ids
PLANTED = ("F0", "NAQ", "QOQ", "H1H2", "MCEP_0", "MCEP_1", "MCEP_2", "MCEP_3", "MCEP_4", "MCEP_5", "MCEP_6", "MCEP_7")
QUESTION_FRAMES = 10
SPLITS = {  # file, share of the interviews, and the prefix of its label columns
    "train_split_Depression_AVEC2017.csv": (0.6, "PHQ8"),
    "dev_split_Depression_AVEC2017.csv": (0.2, "PHQ8"),
    "full_test_split.csv": (0.2, "PHQ"),
}
# For each question: answers from someone who is well, and from someone who is not.
TOPICS = {
    "how have you been sleeping": (
        ["i sleep right through the night", "i wake up rested", "i fall asleep easily"],
        ["i lie awake for hours", "i keep waking up in the dark", "i can hardly sleep at all"],
    ),
    "how is your energy": (
        ["i have plenty of energy", "i feel fresh and active", "i get a lot done"],
        ["i am exhausted all day", "everything takes so much effort", "i can barely get out of bed"],
    ),
    "what do you enjoy": (
        ["i love cooking for friends", "i really enjoy my long walks", "music makes me happy"],
        ["nothing is fun any more", "i have lost interest in my hobbies", "i do not enjoy anything"],
    ),
    "how has your mood been": (
        ["i feel cheerful", "i am calm and content", "i am looking forward to things"],
        ["i feel low and hopeless", "i cry for no reason", "i feel empty"],
    ),
    "how do you feel about yourself": (
        ["i am proud of how i am doing", "i feel confident", "i think i am doing well"],
        ["i feel like a failure", "i let everyone down", "i feel worthless"],
    ),
}
SMALL_TALK = ["i took the bus here", "i work in an office", "we moved here a while ago", "it rained this morning"]
OPENINGS = ["", "well", "um", "honestly", "to be fair", "i guess"]
ENDINGS = ["", "these days", "lately", "most of the time", "this month"]


def write_corpus(folder: Path, people: int = 120, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    ids, scores = FIRST_ID + np.arange(people), random.binomial(24, random.beta(1.3, 2, people))
    for name, score in zip(ids, scores, strict=True):
        _write_interview(folder / f"{name}_P", int(name), score / 24, random)
    ends = (np.cumsum([share for share, _ in SPLITS.values()]) * people).round().astype(int)
    for (file, (_, prefix)), rows in zip(SPLITS.items(), np.split(np.arange(people), ends[:-1]), strict=True):
        labels = np.column_stack([ids, scores >= 10, scores, ids % 2])[rows].tolist()
        _write_table(folder / file, ["Participant_ID", f"{prefix}_Binary", f"{prefix}_Score", "Gender"], labels, ",")


def _write_interview(folder: Path, name: int, severity: float, random: np.random.Generator) -> None:
    """Turns are much shorter than real ones, to keep the frame files small."""
    rows, frames, now = [], [], 0
    for levels in _voice_levels(int(random.integers(28, 40)), severity, random):
        question = str(random.choice(list(TOPICS)))
        phrases = SMALL_TALK if random.random() < 0.3 else TOPICS[question][int(random.random() < severity)]
        answer = " ".join(filter(None, (random.choice(part) for part in (OPENINGS, phrases, ENDINGS))))
        for speaker, text, length in (
            ("Ellie", question, QUESTION_FRAMES),
            ("Participant", answer, int(random.integers(15, 35))),
        ):
            rows.append((now / FRAME_RATE, (now + length) / FRAME_RATE, speaker, text))
            frames.append(random.normal(levels if speaker == "Participant" else 0, 0.2, (length, len(COVAREP))))
            now += length
    voice = np.concatenate(frames)
    voice[:, 0], voice[:, 1] = 160 + 15 * voice[:, 0], random.random(len(voice)) < 0.8  # F0 in hertz, and voicing

    folder.mkdir(parents=True, exist_ok=True)
    _write_table(folder / f"{name}_TRANSCRIPT.csv", ["start_time", "stop_time", "speaker", "value"], rows, "\t")
    np.savetxt(folder / f"{name}_COVAREP.csv", voice, "%.3f", ",")


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows])


def _voice_levels(turns: int, severity: float, random: np.random.Generator) -> FloatArray:
    """Each channel's level in each turn: (T, 74). Severity keeps the planted channels flat more often."""
    levels = random.uniform(-2, 2, (turns, len(COVAREP)))
    planted = [COVAREP.index(channel) for channel in PLANTED]
    flatness = np.clip(0.8 * severity + random.normal(0, 0.1), 0, 0.85)
    levels[:, planted] *= random.random((turns, len(planted))) > flatness
    return levels
