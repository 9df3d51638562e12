"""A synthetic corpus with DAIC-WOZ's layout and, by default, its size: 16 minutes and 164 turns an interview."""

import os
from pathlib import Path

import numpy as np

from tenuto_features.formats.frames import COVAREP, FRAME_RATE

TURNS = 164
RECORDINGS = 10  # distinct files of frames; each interview links to one, and has turns of its own
FIRST_ID = 1000


def write_corpus(folder: Path, interviews: int, minutes: float, words: list[str]) -> None:
    """The participant speaks for about half of the time. `words` is running text to draw from."""
    random, frames = np.random.default_rng(0), int(minutes * 60 * FRAME_RATE)
    folder.mkdir(parents=True)
    for number in range(RECORDINGS):
        values = random.normal(size=(frames, len(COVAREP)))
        values[:, 1], values[:, 36:42] = random.random(frames) < 0.5, 0  # voicing, and the phases that are always 0
        values[random.integers(frames, size=20), 4] = -np.inf
        np.savetxt(folder / f".{number}.csv", values, "%.5g", ",")

    labels = ["Participant_ID,PHQ8_Score"]
    for name in range(FIRST_ID, FIRST_ID + interviews):
        edges = np.sort(random.uniform(0, minutes * 60, 2 * TURNS + 1))
        rows = ["start_time\tstop_time\tspeaker\tvalue"]
        for turn in range(2 * TURNS):
            at = random.integers(len(words))
            text = " ".join(words[at : at + random.integers(1, 18)])
            rows.append(f"{edges[turn]:.3f}\t{edges[turn + 1]:.3f}\t{('Ellie', 'Participant')[turn % 2]}\t{text}")
        (folder / f"{name}_P").mkdir()
        (folder / f"{name}_P" / f"{name}_TRANSCRIPT.csv").write_text("\n".join(rows))
        os.link(folder / f".{name % RECORDINGS}.csv", folder / f"{name}_P" / f"{name}_COVAREP.csv")
        labels.append(f"{name},{random.integers(25)}")
    (folder / "train_split_Depression_AVEC2017.csv").write_text("\n".join(labels))
