"""What the report is about: each interview's held-out prediction, and the sweeps that were run on the same data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.errors import TenutoError
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.heard import read_corpus
from tenuto_features.corpus.store import Record
from tenuto_training.severity.scores import after, by_interview
from tenuto_training.sweep import PREDICTIONS


@dataclass(frozen=True, eq=False)
class Series:
    """One model's distributions, beside the truth."""

    name: str
    probabilities: FloatArray  # (N, K)
    observed: IntArray  # indices on the scale: (N,)

    @property
    def each(self) -> dict[str, FloatArray]:
        return by_interview(self.probabilities, self.observed)


@dataclass(frozen=True, eq=False)
class Cohort:
    records: Sequence[Record]
    predicted: Sequence[Tensors]  # as the model's `train` gives them
    scale: Scale

    @property
    def people(self) -> np.ndarray:
        return np.array([record.person for record in self.records])

    @property
    def observed(self) -> IntArray:
        return np.array([(record.labels.score or 0) - self.scale.low for record in self.records], int)

    @property
    def steps(self) -> list[FloatArray]:
        return [each["steps"] for each in self.predicted]

    def series(self, name: str = "default", share: float = 1) -> Series:
        """The default's answers after this share of each interview."""
        return Series(name, after(share, self.steps), self.observed)

    def baseline(self, name: str) -> Series:
        return Series(name, np.stack([each[name] for each in self.predicted]), self.observed)


def read_cohort(workspace: Workspace, model: str, scale: Scale) -> Cohort:
    paths = {path.stem: path for path in workspace.held_out(model).glob("*.safetensors")}
    if not (records := [record for record in read_corpus(workspace)[1] if record.key in paths]):
        raise TenutoError(f"{workspace.held_out(model)} is missing: run `dvc pull`, or `tenuto train`")
    return Cohort(records, [load_file(paths[record.key]) for record in records], scale)


def read_series(result: dict[str, Any], folder: Path) -> dict[str, Series]:
    """The test predictions of each finished row of a `severity` sweep, with its seeds end to end."""
    tensors, series = load_file(folder / PREDICTIONS), {}
    for i, row in enumerate(result["rows"]):
        if (seeds := tensors.get(str(i))) is not None:
            series[row["name"]] = Series(row["name"], np.concatenate(seeds), np.tile(tensors["observed"], len(seeds)))
    return series
