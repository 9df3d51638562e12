"""Small synthetic data with a known signal."""

import re
from pathlib import Path

import numpy as np

from tenuto.demo.corpus import TOPICS
from tenuto_core.settings import read_settings
from tenuto_core.workspace import Workspace
from tenuto_features.text.source import EncoderSource
from tenuto_training.risk import training
from tenuto_training.severity import training as severity
from tenuto_training.trials import Example, sweep_here

SETTINGS = read_settings(Path(__file__).parents[1] / "params.yaml")
CHANNELS = ("pitch", "energy", "jitter", "shimmer", "tilt", "rate")


def voice(random, positive, utterances=30):
    """A positive voice keeps its first two channels flat half of the time."""
    rows = random.uniform(-1, 1, (utterances, len(CHANNELS)))
    if positive:
        rows[:, :2] *= random.random((utterances, 2)) > 0.5
    return rows


def voice_examples(people=80, seed=0, signal=True):
    random = np.random.default_rng(seed)
    labels = (random.random(people) < 0.35).astype(int).tolist()
    return [Example(f"p{i}", i % 5 == 0, voice(random, label and signal), label) for i, label in enumerate(labels)]


def train_risk(examples):
    quick = SETTINGS.risk.model_copy(update={"seeds": [0]})
    return training.train(examples, SETTINGS.scale, CHANNELS, quick, sweep_here, "the planter")[0]


def text_examples(people=150, seed=0, signal=1.0, lengths=(10, 20)):
    """The first coordinate of each vector rises with the score. The texts are noise."""
    random = np.random.default_rng(seed)
    made = []
    for i, score in enumerate(random.binomial(24, random.beta(2, 3, people)).tolist()):
        rows = random.normal(size=(random.integers(*lengths), 16))
        rows[:, 0] += signal * (score - 10 + random.normal(0, 2)) / 8
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        texts = [" ".join(words) for words in random.choice(list("abcdefgh"), (len(rows), 15))]
        made.append(Example(f"p{i}", i % 5 == 0, rows.astype(np.float32), score, texts, dev=i % 5 == 1))
    return made


def train_severity(examples):
    """With one small network for each fold."""
    grid = SETTINGS.severity.grid.model_copy(update={"hidden": [16]})
    quick = SETTINGS.severity.model_copy(update={"seeds": [0], "epochs": 8, "folds": 3, "grid": grid})
    return severity.train(examples, SETTINGS.scale, EncoderSource("none", "0", ("en",), "mean"), quick, sweep_here)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def configure(workspace, **settings):
    """The workspace with these keys of params.yaml set, wherever they stand."""
    text = (workspace.root / "params.yaml").read_text()
    for key, value in settings.items():
        text = re.sub(rf"(?m)^( *{key}:).*", rf"\1 {value}", text)
    (workspace.root / "params.yaml").write_text(text)
    return Workspace(workspace.root)


def write_plain_corpus(folder, people=50, seed=0):
    """Words that give the score away, and voices that are noise."""
    random = np.random.default_rng(seed)
    labels, utterances, acoustics = ["id,score"], ["id,text"], [",".join(["id", *CHANNELS])]
    for i in range(people):
        name, score = f"case-{seed}-{i:03}", int(random.integers(25))
        labels.append(f"{name},{score}")
        for answers in [*TOPICS.values()] * 2:
            utterances.append(f"{name},{random.choice(answers[int(random.random() < score / 24)])}")
        acoustics += [",".join([name, *map(str, row)]) for row in voice(random, False, 10)]
    tables = {"labels.csv": labels, "utterances.csv": utterances, "acoustics.csv": acoustics}
    return write(folder, {name: "\n".join(lines) for name, lines in tables.items()})
