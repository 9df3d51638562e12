"""A sweep's YAML file: which recipes to train, with which seeds, and what was published of them."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from tenuto_core.errors import TenutoError, listed
from tenuto_core.settings import Choices, Section, checked
from tenuto_training.paper.recipe import Recipe

MAX_TRIALS = 2_000
Value = bool | int | float | str | None


class StopEarly(Section):
    after: PositiveInt  # epochs
    keep: Annotated[float, Field(gt=0, le=1)]  # the share of the settings that goes on


class Published(Section):
    origin: str
    rows: dict[str, dict[str, float | tuple[float, float]]]
    systems: Mapping[str, dict[str, float]] = {}


class Experiment(Section):
    model: Literal["severity"] = "severity"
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
