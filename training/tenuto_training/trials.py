"""What a trainer and a sweep agree on. Trainers run without Ray or MLflow, given any `Sweep`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.errors import TenutoError

Params = dict[str, Any]
Report = Callable[[dict[str, float]], None]  # one point of each curve
Fit = Callable[[Any, Params, int, Report], Tensors]  # data, settings, seed, report


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of one setting. A setting that was stopped early has no trials."""

    params: Params
    trials: list[Tensors]  # what each trial that finished returned, in order of seed
    failures: dict[int, str] = field(default_factory=dict)  # by seed


Sweep = Callable[[Fit, Any, Sequence[Params], Sequence[int]], list[Outcome]]


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled interview."""

    person: str
    test: bool
    features: FloatArray  # a row an utterance
    target: int
    texts: Sequence[str] = ()  # of each row
    source: str = ""
    dev: bool = False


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


def without_failures(outcomes: Sequence[Outcome], model: str) -> list[Outcome]:
    """A model is made only from a setting that worked with every seed."""
    if sound := [outcome for outcome in outcomes if not outcome.failures]:
        return sound
    cause = next(iter(outcomes[0].failures.values()))
    raise TenutoError(f"every setting of {model} failed ({cause}): check its grid in params.yaml")


def sweep_here(fit: Fit, data: Any, points: Sequence[Params], seeds: Sequence[int]) -> list[Outcome]:
    """A `Sweep` in this process, with nothing logged."""
    return [Outcome(params, [fit(data, params, seed, lambda _: None) for seed in sorted(seeds)]) for params in points]
