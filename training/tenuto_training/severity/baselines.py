"""What a model has to beat: a constant, interview length alone, and ridge on the mean embedding."""

from collections.abc import Sequence

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.scale import Scale
from tenuto_features.text.language import count_words
from tenuto_training.severity.calibration import marginal
from tenuto_training.severity.ridge import fit_ridge
from tenuto_training.trials import Example, folds_by_person

BASELINES = ("constant", "length_only", "ridge")
FOLDS = 5


def baselines(known: Sequence[Example], scored: Sequence[Example], scale: Scale) -> dict[str, FloatArray]:
    """Each one's probabilities for `scored`, having learned from `known`: (N, K)."""
    observed, size = np.array([e.target for e in known]) - scale.low, len(scale.scores)
    people, everyone = np.array([e.person for e in known]), [*known, *scored]
    lengths = np.stack([lengths_of(e.texts) for e in everyone])
    means = np.stack([e.features.mean(0) for e in everyone])
    constant = np.tile(marginal(observed, size), (len(scored), 1))
    ridges = (by_ridge(each[: len(known)], observed, people, each[len(known) :], size) for each in (lengths, means))
    return dict(zip(BASELINES, [constant, *ridges], strict=True))


def lengths_of(texts: Sequence[str]) -> FloatArray:
    """In words and in utterances, as logarithms: (2,)."""
    return np.log1p([sum(map(count_words, texts)), len(texts)])


def by_ridge(known: FloatArray, observed: IntArray, people: np.ndarray, scored: FloatArray, size: int) -> FloatArray:
    """Its distribution is the prediction plus each out-of-fold residual, rounded and clipped to the scale."""
    folds, residuals = folds_by_person(people.tolist(), observed, FOLDS), np.empty(len(observed))
    for theirs in (folds == fold for fold in np.unique(folds)):
        fitted = fit_ridge(known[~theirs], observed[~theirs], people[~theirs].tolist())
        residuals[theirs] = observed[theirs] - fitted.predict(known[theirs])
    predicted = fit_ridge(known, observed, people.tolist()).predict(scored)
    below = np.searchsorted(np.sort(residuals), np.arange(size - 1) + 0.5 - predicted[:, None]) / len(residuals)
    return np.asarray(np.diff(below, prepend=0, append=1))
