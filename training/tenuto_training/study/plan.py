"""The study's YAML file: what is compared, and what was published."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from tenuto_core.settings import Choices, Folds, Section
from tenuto_features.biomarkers.families import BINS, FAMILIES

LENGTH = "length"


def _families(name: str) -> str:
    if not set(name.split("+")) <= set(FAMILIES):
        raise ValueError(f"use {', '.join(FAMILIES)}, or several joined by +")
    return name


class Published(Section):
    auc: dict[str, float]  # by `FAMILY CLASSIFIER` or `FAMILY nested`
    entropy: dict[str, float]


class Plan(Section):
    model: Literal["risk"]
    title: str = ""
    seeds: Choices[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0, 1, 2])  # each draws the folds
    families: Choices[Annotated[str, AfterValidator(_families)]] = Field(default=list(FAMILIES))
    classifiers: Choices[Literal["logistic", "forest", "boosting"]] = Field(default=["logistic"])
    modes: Choices[Literal["masked", "padded"]] = Field(default=["masked"])
    folds: Folds = 5
    permutations: Annotated[int, Field(ge=19, le=100_000)] = 1_000
    pad_to: Annotated[int, Field(ge=4, le=5_000)] = 150
    bins: Annotated[int, Field(ge=2, le=1_000)] = BINS
    published: Mapping[str, Published] = {}  # by the corpus's layout

    @property
    def points(self) -> list[dict[str, str]]:
        return [
            {"mode": mode, "family": family, "model": model}
            for mode in self.modes
            for family in (*self.families, LENGTH)
            for model in self.classifiers
        ]

    @field_validator("classifiers", "modes")
    @classmethod
    def _with_the_primary(cls, given: list[str], info: ValidationInfo) -> list[str]:
        """The verdict rests on the logistic model and on real utterances, so these are always in."""
        return list(dict.fromkeys(["masked" if info.field_name == "modes" else "logistic", *given]))
