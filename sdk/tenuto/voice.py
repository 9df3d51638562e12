"""Biomarkers from what users hold: an array, a DataFrame, or an interview's acoustics."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics
from tenuto_features.biomarkers.families import FAMILIES, check_families, feature_names, features


def as_acoustics(given: Any) -> Acoustics:
    """An array's channels are named by their number."""
    if isinstance(given, Acoustics):
        return given
    try:
        framed = isinstance(given, pd.DataFrame)
        rows = given.to_numpy(float, na_value=np.nan) if framed else np.ma.filled(np.ma.asarray(given, float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"biomarkers need numbers alone, as utterances by channels: {error}") from None
    if rows.ndim != 2:
        raise InputError(f"biomarkers need a row an utterance and a column a channel, not the shape {rows.shape}")
    return Acoustics(tuple(map(str, given.columns if framed else range(rows.shape[1]))), rows)


def check_bins(bins: int) -> int:
    if bins not in range(2, 1001):
        raise InputError(f"bins: use a whole number from 2 to 1000, not {bins!r}")
    return int(bins)


def series(given: Any, families: Sequence[str] | str | None, bins: int) -> pd.Series[float]:
    voice = as_acoustics(given)
    if families is None:
        has_gaze = any(channel.lower().startswith("gaze") for channel in voice.channels)
        families = [family for family in FAMILIES if has_gaze or family != "coupling"]
    chosen = check_families(families)
    values = features(voice.rows, voice.channels, chosen, check_bins(bins))
    return pd.Series(values, _index(voice.channels, chosen).view(), copy=False)


@lru_cache(maxsize=8)
def _index(channels: tuple[str, ...], families: tuple[str, ...]) -> Any:
    """Naming the features takes about as long as computing them."""
    return pd.Index(feature_names(channels, families))
