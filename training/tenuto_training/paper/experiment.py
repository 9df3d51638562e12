"""A sweep's YAML file: which recipes to train, with which seeds, and what was published of them."""

import itertools
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from tenuto_core.errors import TenutoError, listed
from tenuto_core.settings import Choices, Section, checked, read_yaml
from tenuto_core.versioning import template
from tenuto_training.paper.recipe import Recipe

MAX_TRIALS = 2_000
MAX_BYTES = 1 << 20
Value = bool | int | float | str | None


class StopEarly(Section):
    after: PositiveInt  # epochs
    keep: Annotated[float, Field(gt=0, le=1)]  # the share of the settings that goes on


class Published(Section):
    origin: str
    rows: dict[str, dict[str, float | tuple[float, float]]]
    systems: Mapping[str, dict[str, float]] = {}


class Experiment(Section):
    title: str = ""
    seeds: Choices[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0, 1, 2])
    settings: Mapping[str, Value] = {}  # of every trial
    variants: Mapping[str, Mapping[str, Value] | None] = {}
    grid: Mapping[str, Choices[Value]] = {}  # every combination, with every variant
    stop_early: StopEarly | None = None
    relative_to: str | None = None
    published: Mapping[str, Published] = {}  # by the corpus's layout

    def recipes(self, origin: str, overrides: Mapping[str, Any], cls_encoder: str | None = None) -> dict[str, Recipe]:
        """By name. An override holds in every trial, and takes its setting out of the grid."""
        variants, grid = self.variants or {"": {}}, {k: v for k, v in self.grid.items() if k not in overrides}
        if (trials := len(variants) * math.prod(map(len, grid.values())) * len(self.seeds)) > MAX_TRIALS:
            raise TenutoError(f"{origin}: it has {trials} trials, and the limit is {MAX_TRIALS}")
        recipes = {}
        for (variant, own), values in itertools.product(variants.items(), itertools.product(*grid.values())):
            point = dict(zip(grid, values, strict=True))
            if both := (point.keys() | overrides.keys()) & (own or {}).keys():
                raise TenutoError(
                    f"{origin}: {listed(sorted(both))} is set by the variant {variant}, and by the grid or --set"
                )
            name = " ".join([variant, *(f"{key}={value}" for key, value in point.items())]).strip() or "paper"
            if name in recipes:
                raise TenutoError(f"{origin}: two settings are both named {name}")
            given = {**self.settings, **(own or {}), **point, **overrides}
            if cls_encoder and given.get("pooling") == "cls":
                given["encoder"] = cls_encoder
            recipes[name] = checked(Recipe, given, f"{origin}, {name}")
        if self.relative_to is not None and self.relative_to not in recipes:
            raise TenutoError(f"{origin}: relative_to: there is no {self.relative_to}, only {listed(recipes)}")
        return recipes


def read_experiment(given: str, seeds: list[int] | None = None) -> tuple[str, Experiment]:
    """From a built-in sweep's name, or a file. Also gives the name that its runs and results go under."""
    built_in = {path.stem: path for path in sorted(template("sweeps").glob("*.yaml"))}
    if not (path := built_in.get(given, Path(given).expanduser())).is_file():
        raise TenutoError(f"there is no sweep or file {given}: use {listed(built_in)}, or a YAML file")
    if path.stat().st_size > MAX_BYTES:
        raise TenutoError(f"{given} is too large for a sweep's file: the limit is {MAX_BYTES >> 20} MB")
    name = given if given in built_in else "own-" + re.sub(r"[^\w.-]+", "-", path.stem)[:60]
    if not isinstance(written := read_yaml(path.read_bytes(), given), dict):
        raise TenutoError(f"{given} has no keys, such as `grid:`")
    written = {key: value for key, value in written.items() if value is not None}
    return name, checked(Experiment, written | ({"seeds": seeds} if seeds else {}), given)
