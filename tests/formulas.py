"""Each biomarker of one trajectory, by antropy or straight from its formula."""

import antropy
import numpy as np
from scipy.stats import entropy


def pooled(x):
    return [x.mean(), x.std(), x.max()]


def dynamics(x):
    steps = np.diff(x)
    slope, reversals = np.polyfit(np.arange(len(x)), x, 1)[0], (steps[1:] * steps[:-1] < 0).sum()
    return [slope, steps.std(), steps.var(), reversals, np.corrcoef(x[:-1], x[1:])[0, 1], *shannon(x)]


def shannon(x, bins=10):
    return [entropy(np.histogram(x, bins)[0])]


def recurrences(x):
    distances = np.abs(x[:, None] - x)
    return distances <= 0.1 * distances.max()


def determinism(x):
    points = recurrences(x) & ~np.eye(len(x), dtype=bool)
    framed = np.pad(points, 1)
    return [(points & (framed[:-2, :-2] | framed[2:, 2:])).sum() / max(points.sum(), 1)]


FORMULAS = {
    "pooled": pooled,
    "dynamics": dynamics,
    "entropy": shannon,
    "recurrence": lambda x: [recurrences(x).mean()],
    "determinism": determinism,
    "sample_entropy": lambda x: [antropy.sample_entropy(np.ascontiguousarray(x))],
    "higuchi": lambda x: [antropy.higuchi_fd(np.ascontiguousarray(x))],
}
