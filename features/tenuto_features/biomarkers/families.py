"""The families of biomarkers: what each is called, and how its features are named."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed
from tenuto_features.biomarkers.coupling import COUPLINGS, coupling

BINS = 10
# What each gives for a channel. A family with one feature has no name for it.
OF_EACH_CHANNEL = {
    "pooled": (".mean", ".std", ".max"),
    "dynamics": (".slope", ".difference_std", ".volatility", ".reversals", ".autocorrelation", ".entropy"),
    "entropy": ("",),
    "recurrence": ("",),
    "determinism": ("",),
    "sample_entropy": ("",),
    "higuchi": ("",),
}
FAMILIES = (*OF_EACH_CHANNEL, "coupling")


def check_families(families: Sequence[str] | str) -> tuple[str, ...]:
    names = (families,) if isinstance(families, str) else tuple(dict.fromkeys(families))
    if (unknown := [name for name in names if name not in FAMILIES]) or not names:
        raise InputError(f"families: use some of {', '.join(FAMILIES)}, not {listed(map(repr, unknown)) or 'none'}")
    return names


def feature_names(channels: Sequence[str], families: Sequence[str]) -> list[str]:
    """`FAMILY.CHANNEL`, then any statistic. A family's are together, in the order of the channels."""
    names: list[str] = []
    for family in families:
        ends = [c + s for c in channels for s in OF_EACH_CHANNEL[family]] if family != "coupling" else COUPLINGS
        names += [f"{family}.{end}" for end in ends]
    return names


def features(
    trajectories: FloatArray, channels: Sequence[str], families: Sequence[str], bins: int = BINS
) -> FloatArray:
    """(T, C) -> a value for each of `feature_names`. NaN where a channel has too few values.

    Values that are not finite are skipped. Pass real utterances only: padding would make these measure length.
    """
    from tenuto_features.biomarkers import kernels  # numba takes a second to import

    values = np.array(trajectories, np.float64, order="C")
    closed = kernels.closed_up(values)
    entropy, pairs = cache(lambda: kernels.entropy(*closed, bins)), cache(lambda: kernels.pairs(*closed))
    recipes: dict[str, Callable[[], FloatArray]] = {
        "pooled": lambda: kernels.pooled(*closed),
        "dynamics": lambda: np.hstack([kernels.dynamics(*closed), entropy()]),
        "entropy": entropy,
        "recurrence": lambda: pairs()[:, 0],
        "determinism": lambda: pairs()[:, 1],
        "sample_entropy": lambda: pairs()[:, 2],
        "higuchi": lambda: kernels.higuchi(*closed),
        "coupling": lambda: coupling(values, channels),
    }
    return np.concatenate([recipes[family]().ravel() for family in families])
