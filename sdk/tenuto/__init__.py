"""Tenuto: from clinical interviews to monitored, uncertainty-aware endpoints.

Imports are late throughout, so that `tenuto --help` does not wait for torch or MLflow.
"""

from __future__ import annotations  # or `inspect.signature` would look for the types that are imported late

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tenuto_core.errors import InputError, TenutoError

if TYPE_CHECKING:
    import pandas as pd

    from tenuto.client import ApiError, Client
    from tenuto.model import Model
    from tenuto_core.answers import Abstained, LiveAnswers, RecordingJob, Risk, Severity
    from tenuto_core.interview import Interview

__all__ = [
    "Abstained",
    "ApiError",
    "Client",
    "LiveAnswers",
    "RecordingJob",
    "Risk",
    "Severity",
    "TenutoError",
    "biomarkers",
    "load",
    "read_interview",
    "voice_frames",
]

if not TYPE_CHECKING:  # a checker must still see a mistyped name

    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(import_module("tenuto.client"), name)
        raise AttributeError(f"module 'tenuto' has no attribute {name!r}")


def read_interview(
    path: str | Path,
    participant: str | None = None,
    interviewers: Collection[str] = (),
    tracks: bool = False,
    *,
    channel: Literal["left", "right"] | None = None,
    single_speaker: bool = False,
    turns: str | Path | None = None,
    diarize: bool = False,
    from_audio: bool = False,
    workspace: str | Path = ".",
) -> Interview:
    """One interview, from a transcript, a table of acoustics, a recording, or a DAIC `ID_P` folder or archive.

    With `tracks`, its gaze, formants and cepstra are read too, where it has them. A recording is transcribed with the
    workspace's settings, if there is one. With `from_audio`, the voice is measured even where the corpus has measures.
    """
    from tenuto.speech import transcriber_for
    from tenuto_features.corpus.readers import read_interviews
    from tenuto_features.corpus.reading import Reading
    from tenuto_features.corpus.sounds import is_sound
    from tenuto_features.formats.files import File

    if channel not in (None, "left", "right"):
        raise InputError("channel: it is `left` or `right`")
    others, times = (
        [interviewers] if isinstance(interviewers, str) else interviewers,
        File.at(Path(turns).expanduser()) if turns else None,
    )
    reading = Reading(
        participant,
        others,
        channel,
        single_speaker,
        times,
        diarize,
        tracks=tracks,
        audio="instead" if from_audio else "needed",
    )
    path = Path(path).expanduser()
    with transcriber_for(workspace) if path.is_dir() or is_sound(path) else nullcontext() as transcriber:
        [first] = read_interviews(path, reading, transcriber, only_one=True)
    if isinstance(first, InputError):
        raise first
    return first


def voice_frames(path: str | Path) -> pd.DataFrame:
    """Tenuto's voice measures of a whole sound file, whoever speaks: 100 rows a second, indexed by `time`."""
    from tenuto.speech import voice_frames

    return voice_frames(Path(path).expanduser())


def biomarkers(array: Any, families: Sequence[str] | str | None = None, bins: int = 10) -> pd.Series[float]:
    """From an array or DataFrame of utterances by channels, or an interview's `acoustics`: `FAMILY.CHANNEL…`.

    By default, every family that the channels allow. `tenuto.transformers.Biomarkers` does the same for scikit-learn.
    """
    from tenuto.voice import series

    return series(array, families, bins)


def load(model: str, alias: str = "champion", workspace: str | Path = ".") -> Model:
    """The version of `severity` or `risk` that holds an alias, ready to predict with no server."""
    from tenuto.model import Model
    from tenuto_core import process
    from tenuto_core.workspace import Workspace
    from tenuto_training.registry import CHAMPION, Registry
    from tenuto_training.release.copies import kept_bundle
    from tenuto_training.scoring import load_scorer

    process.prepare()
    registry = Registry(opened := Workspace.open(workspace))
    version = registry.require(model, alias)
    bundle = kept_bundle(opened, model, version.version) if alias == CHAMPION else registry.fetch(version)
    return Model(model, version.version, load_scorer(bundle))
