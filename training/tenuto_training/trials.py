"""What a trainer and a sweep agree on. Trainers run without Ray or MLflow, given any `Sweep`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray, Tensors

Params = dict[str, Any]
Report = Callable[[dict[str, float]], None]  # one point of each curve
Fit = Callable[[Any, Params, int, Report], Tensors]  # data, settings, seed, report
# For each setting whose trials all succeeded: that setting, and what each seed's trial returned.
Results = list[tuple[Params, list[Tensors]]]
Sweep = Callable[[Fit, Any, Sequence[Params], Sequence[int]], Results]


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled interview."""

    person: str
    test: bool
    features: FloatArray  # a row an utterance
    target: int
    words: FloatArray = field(default_factory=lambda: np.empty(0))  # in each row
    source: str = ""


def parts(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """Which of these each set of metrics is of: `out_of_fold` and `test`, and where sources differ, `SOURCE/test`."""
    test, sources = np.array([e.test for e in examples]), np.array([e.source for e in examples])
    masks = {"out_of_fold": ~test, "test": test}
    if len(names := np.unique(sources)) > 1:
        masks |= {f"{name}/{part}": mask & (sources == name) for name in names for part, mask in masks.items()}
    return {part: mask for part, mask in masks.items() if mask.any()}


def folds_by_person(people: Sequence[str], targets: IntArray | FloatArray, count: int, seed: int = 0) -> IntArray:
    """A fold for each interview: (N,). People are dealt out in order of their target, which stratifies."""
    _, person = np.unique(people, return_inverse=True)
    level = np.bincount(person, targets) / np.bincount(person)
    order = np.lexsort((np.random.default_rng(seed).random(len(level)), level))
    return np.asarray(np.argsort(order)[person] % count)


def sweep_here(fit: Fit, data: Any, points: Sequence[Params], seeds: Sequence[int]) -> Results:
    """A `Sweep` in this process, with nothing logged."""
    return [(params, [fit(data, params, seed, lambda _: None) for seed in sorted(seeds)]) for params in points]
