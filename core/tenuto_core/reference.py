"""What a model's signals look like when nothing has drifted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

SIGNALS = {
    "severity": ("embedding", "words", "mean", "sd"),
    "risk": ("biomarkers", "entropy", "utterances", "probability", "uncertainty"),
}
MOST_VALUES = 1_000
DECIMALS = 6  # a constant signal must not differ from itself by rounding

Signals = Mapping[str, float]  # of one interview; an abstention may lack some


@dataclass(frozen=True)
class Reference:
    people: int
    abstained: float  # the share of their interviews
    signals: dict[str, list[float]]  # each sorted alone, so that no row is a person

    @classmethod
    def of(cls, interviews: Sequence[Signals], abstained: Sequence[bool], people: int) -> Reference:
        """From interviews that the model did not train on, or every new one will look shifted."""
        signals = {}
        for name in sorted({name for each in interviews for name in each}):
            values = np.sort([each[name] for each in interviews if name in each]).round(DECIMALS)
            kept = min(len(values), MOST_VALUES)
            signals[name] = values[((np.arange(kept) + 0.5) * len(values) / kept).astype(int)].tolist()
        return cls(people, float(np.mean(abstained)), signals)
