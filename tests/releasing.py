"""A small clinic whose words and voices both tell of the score, and versions of each model for it."""

from dataclasses import replace

import numpy as np

from planted import CHANNELS, voice, write
from tenuto.demo.corpus import TOPICS
from tenuto_core.ledger.traffic import Context, add_answer
from tenuto_training.registry import Registry


def patients(count, seed):
    """Each one's score, words and voice. One voice in seven misleads."""
    random, made = np.random.default_rng(seed), []
    for score in random.integers(25, size=count).tolist():
        said = [str(random.choice(answers[int(random.random() < score / 24)])) for answers in [*TOPICS.values()] * 2]
        made.append((score, said, voice(random, (score >= 10) != (random.random() < 1 / 7))))
    return made


def write_cohort(folder, people, **columns):
    """Their ids count from 0. Each column is a function of that number."""
    labels, utterances, acoustics = [["id", "score", *columns]], [["id", "text"]], [["id", *CHANNELS]]
    for i, (score, said, rows) in enumerate(people):
        labels.append([i, score, *(column(i) for column in columns.values())])
        utterances += [[i, text] for text in said]
        acoustics += [[i, *row] for row in rows.tolist()]
    tables = {"labels.csv": labels, "utterances.csv": utterances, "acoustics.csv": acoustics}
    return write(folder, {name: "\n".join(",".join(map(str, row)) for row in rows) for name, rows in tables.items()})


def register(workspace, bundle, **lineage):
    """Gives its version. It is a new one if its lineage is."""
    replace(bundle, lineage={"run_id": "from-another-store", **lineage}).save(workspace.bundle(bundle.model))
    return Registry(workspace).register(workspace.bundle(bundle.model))[0].version


def answered(ledger, version, prediction, context=None):
    """The id of an answer of `risk`, recorded as serving would."""
    with ledger.begin() as connection:
        return add_answer(connection, "risk", version, prediction, context or Context())["prediction_id"]


def sharpened(bundle, times):
    """The same model, surer of itself."""
    if bundle.model == "risk":
        changed = {name: times * bundle.tensors[name] for name in ("weights", "intercept")}
    else:
        changed = {"calibrator.widening": bundle.tensors["calibrator.widening"] - np.log(times)}
    return replace(bundle, tensors=bundle.tensors | changed)
