"""A bundle as an MLflow pyfunc model. Nothing is pickled: MLflow imports this module, and it reads the bundle.

A row is an interview, and an answer is the one that `tenuto.load(...).predict` gives.
"""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import FLAVOR_NAME
from mlflow.types.schema import Array, ColSpec, DataType, Object, Property, Schema

from tenuto_core import process
from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.formats.transcripts import cleaned
from tenuto_training.bundle import Bundle
from tenuto_training.scoring import Scorer, load_scorer

Json = dict[str, Any]
TEXT, NUMBER = DataType.string, DataType.double
EXAMPLE = "input_example.json"
SAID = ["I lie awake for hours.", "Nothing is fun any more.", "I took the bus here."]
REQUIREMENTS = """\
# This model needs Tenuto {tenuto}, which brings all else. Install it from your own checkout or wheel.
# It is not named below, since a package of that name on an index may be someone else's.
mlflow=={mlflow}
"""


@dataclass(frozen=True)
class Pyfunc:
    model: str
    scorer: Scorer

    def predict(self, rows: pd.DataFrame, params: Json | None = None) -> list[Json]:
        """An answer has no `model`, since a bundle does not know the number that it was registered under."""
        read = _voice if self.model == "risk" else _words
        given = ({key: value for key, value in row.items() if not _missing(value)} for row in rows.to_dict("records"))
        answers = (self.scorer.predict(read(row)).answer(self.model, 0) for row in given)
        return [{key: value for key, value in answer.items() if key != "model"} for answer in answers]


def describe_as_pyfunc(bundle: Bundle, folder: Path) -> None:
    """Write the files that make a bundle's folder a model, once they are beside its own."""
    model = Model(signature=_signature(bundle.model))
    model.add_flavor(FLAVOR_NAME, loader_module=__name__, python_version=platform.python_version())
    model.saved_input_example_info = {"artifact_path": EXAMPLE, "type": "dataframe", "pandas_orient": "split"}
    pd.DataFrame([_example(bundle)]).to_json(folder / EXAMPLE, orient="split", index=False)
    model.save(folder / "MLmodel")
    (folder / "requirements.txt").write_text(REQUIREMENTS.format(tenuto=version("tenuto"), mlflow=version("mlflow")))


def _load_pyfunc(path: str) -> Pyfunc:
    """MLflow calls this by name."""
    process.prepare()
    bundle = Bundle.load(Path(path))
    return Pyfunc(bundle.model, load_scorer(bundle))


def _signature(model: str) -> ModelSignature:
    if model == "risk":
        inputs = [
            ColSpec(Array(TEXT), "channels"),
            ColSpec(Array(Array(NUMBER)), "rows"),
            ColSpec(TEXT, "extractor", False),
        ]
        numbers = {"probability": NUMBER, "flag": DataType.boolean}
    else:
        times = [Property(name, NUMBER, False) for name in ("start", "end")]
        utterance = Object([Property("text", TEXT), Property("speaker", TEXT, False), *times])
        inputs = [ColSpec(Array(utterance), "utterances"), ColSpec(TEXT, "participant", False)]
        inputs.append(ColSpec(Array(TEXT), "interviewers", False))
        numbers = {"score": DataType.long, "mean": NUMBER, "sd": NUMBER, "p_at_cutoff": NUMBER}
    optional = [ColSpec(kind, name, False) for name, kind in numbers.items()]
    return ModelSignature(
        Schema([*inputs]), Schema([ColSpec(TEXT, "status"), ColSpec(Array(TEXT), "reasons", False), *optional])
    )


def _example(bundle: Bundle) -> Json:
    """Made up. It shows the form, and the model may well abstain on it."""
    if bundle.model != "risk":
        return {"utterances": [{"text": text} for text in SAID]}
    channels = bundle.config["channels"]
    rows = np.random.default_rng(0).uniform(-1, 1, (bundle.config["min_utterances"], len(channels)))
    return {"channels": channels, "rows": rows.round(3).tolist()}


def _words(row: Mapping[str, Any]) -> Interview:
    said = cleaned(Utterance(each["text"], each.get("speaker") or "") for each in row["utterances"])
    utterances = with_roles(said, row.get("participant"), list(row.get("interviewers", ())))
    return Interview(utterances=tuple(utterance for utterance in utterances if utterance.text))


def _voice(row: Mapping[str, Any]) -> Interview:
    channels = tuple(row["channels"])
    if any(len(values) != len(channels) for values in row["rows"]):
        raise InputError(f"rows: each must have {len(channels)} values, one for each channel")
    rows = np.array(list(row["rows"]), float).reshape(-1, len(channels))
    return Interview(acoustics=Acoustics(channels, rows, row.get("extractor")))


def _missing(value: object) -> bool:
    """pandas fills in an optional column that another row has."""
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))
