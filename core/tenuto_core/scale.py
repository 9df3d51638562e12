"""A questionnaire's range of whole scores."""

import re
from dataclasses import dataclass

import numpy as np

from tenuto_core.arrays import IntArray

MAX_SCORES = 201
PHQ_BANDS = {"minimal": 0, "mild": 5, "moderate": 10, "moderately_severe": 15, "severe": 20}


@dataclass(frozen=True)
class Scale:
    name: str
    low: int
    high: int
    cutoff: int  # a score of this or more is positive

    @classmethod
    def parse(cls, text: str) -> Scale:
        """From `phq8`, `phq9` or `LOW:HIGH:CUTOFF`."""
        if phq := re.fullmatch(r"phq-?([89])", text.strip().lower()):
            return cls(f"phq{phq[1]}", 0, 3 * int(phq[1]), 10)
        if custom := re.fullmatch(r"(-?\d+):(-?\d+):(-?\d+)", text.strip()):
            low, high, cutoff = map(int, custom.groups())
            if low < cutoff <= high < low + MAX_SCORES:
                return cls(f"{low}:{high}:{cutoff}", low, high, cutoff)
        raise ValueError(
            f"{text!r} is no scale: use phq8, phq9, or LOW:HIGH:CUTOFF "
            f"with LOW < CUTOFF <= HIGH and at most {MAX_SCORES} scores"
        )

    @property
    def scores(self) -> IntArray:
        return np.arange(self.low, self.high + 1)

    @property
    def bands(self) -> dict[str, int]:
        """The lowest score of each named band, in rising order."""
        if self.name.startswith("phq"):
            return PHQ_BANDS
        return {"below_cutoff": self.low, "at_or_above_cutoff": self.cutoff}

    def holds(self, score: float) -> bool:
        return self.low <= score <= self.high and score == int(score)
