"""Tenuto: from clinical interviews to monitored, uncertainty-aware endpoints.

Imports are late throughout, so that `tenuto --help` does not wait for torch or MLflow.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenuto_core.errors import InputError, TenutoError

if TYPE_CHECKING:
    import pandas as pd

    from tenuto.model import Model
    from tenuto_core.interview import Interview

__all__ = ["TenutoError", "biomarkers", "load", "read_interview"]


def read_interview(
    path: str | Path, participant: str | None = None, interviewers: Collection[str] = (), tracks: bool = False
) -> "Interview":
    """One interview, from a transcript, a table of acoustics, or a DAIC `ID_P` folder or archive.

    With `tracks`, its gaze, formants and cepstra are read too, where it has them.
    """
    from tenuto_features.corpus.readers import read_interviews
    from tenuto_features.corpus.recording import Reading

    others = [interviewers] if isinstance(interviewers, str) else interviewers
    interviews = read_interviews(Path(path).expanduser(), Reading(participant, others, tracks=tracks))
    first = next(interviews)
    if next(interviews, None):
        raise InputError(f"{path} holds several interviews: give one, or use `tenuto predict`")
    if isinstance(first, InputError):
        raise first
    return first


def biomarkers(array: Any, families: Sequence[str] | str | None = None, bins: int = 10) -> "pd.Series[float]":
    """From an array or DataFrame of utterances by channels, or an interview's `acoustics`: `FAMILY.CHANNEL…`.

    By default, every family that the channels allow. `tenuto.transformers.Biomarkers` does the same for scikit-learn.
    """
    from tenuto.voice import series

    return series(array, families, bins)


def load(model: str, alias: str = "champion", workspace: str | Path = ".") -> "Model":
    """The version of `severity` or `risk` that holds an alias, ready to predict with no server."""
    from tenuto.model import Model
    from tenuto_core.workspace import Workspace
    from tenuto_training.registry import Registry
    from tenuto_training.scoring import load_scorer

    registry = Registry(Workspace.open(workspace))
    version = registry.require(model, alias)
    return Model(model, version.version, load_scorer(registry.fetch(version)))
