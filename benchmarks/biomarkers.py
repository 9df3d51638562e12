"""Biomarkers against antropy and NumPy, and the permutation test against scikit-learn's, in one run.

    python benchmarks/biomarkers.py

The input is seeded noise. Each pair is checked to agree.
"""

import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import antropy
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenuto
from tenuto_training.study.validation import Design, null_scores, shuffled

PERMUTATIONS = 1_000


def plain_biomarkers(rows: np.ndarray) -> np.ndarray:
    """Over all channels at once where NumPy can, with one recurrence matrix for both of its measures."""
    steps, each, count = np.diff(rows, axis=0), [], len(rows)
    for x in np.ascontiguousarray(rows.T):
        shares = np.histogram(x, 10)[0] / count
        near = np.abs(x[:, None] - x) <= 0.1 * np.ptp(x)
        np.fill_diagonal(near, False)
        lines = np.zeros_like(near)
        lines[1:, 1:] = near[:-1, :-1]
        lines[:-1, :-1] |= near[1:, 1:]
        points, entropy = np.count_nonzero(near), -shares[shares > 0] @ np.log(shares[shares > 0])
        recurrence = (points + count) / count**2, np.count_nonzero(near & lines) / points
        each.append((entropy, *recurrence, antropy.sample_entropy(x), antropy.higuchi_fd(x)))
    early, late = ((part - part.mean(0)) / part.std(0) for part in (rows[:-1], rows[1:]))
    slope, reversals, singles = (
        np.polyfit(np.arange(count), rows, 1)[0],
        (steps[1:] * steps[:-1] < 0).sum(0),
        np.array(each).T,
    )
    pooled = np.column_stack([rows.mean(0), rows.std(0), rows.max(0)])
    dynamics = np.column_stack([slope, steps.std(0), steps.var(0), reversals, (early * late).mean(0), singles[0]])
    return np.concatenate([pooled.ravel(), dynamics.ravel(), singles.ravel()])


def in_turn(rounds: int, *sides: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    """Each side's median seconds, and its result."""
    seconds, results = [[] for _ in sides], [None] * len(sides)
    for i, side in list(enumerate(sides)) * rounds:
        started = time.perf_counter()
        results[i] = side()
        seconds[i].append(time.perf_counter() - started)
    return list(map(statistics.median, seconds)), results


def time_biomarkers(utterances: int, channels: int, rounds: int) -> None:
    rows = np.random.default_rng(0).normal(size=(utterances, channels))
    (slow, fast), (theirs, ours) = in_turn(rounds, lambda: plain_biomarkers(rows), lambda: tenuto.biomarkers(rows))
    np.testing.assert_allclose(ours[np.isfinite(theirs)], theirs[np.isfinite(theirs)], rtol=1e-6)
    print(
        f"| Biomarkers, {utterances} x {channels} | {slow * 1000:.1f} ms | {fast * 1000:.1f} ms | {slow / fast:.1f}x |"
    )


def time_permutations(people: int, width: int) -> None:
    random, labels = np.random.default_rng(0), (np.arange(people) < 0.3 * people).astype(int)
    table = random.normal(size=(people, width)) + random.normal(size=(people, 5)) @ random.normal(0, 0.3, (5, width))
    design, folds = Design(np.arange(people), 5, 0), StratifiedKFold(5, shuffle=True, random_state=0)

    def plain(**options: Any) -> Any:
        model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000, **options))
        return permutation_test_score(
            model, table, labels, cv=folds, n_permutations=PERMUTATIONS, scoring="roc_auc", n_jobs=-1
        )[1]

    plain_once = plain(tol=1e-8)  # converged further than by default; this also starts its workers
    (slow, fast), (default, ours) = in_turn(
        3, plain, lambda: null_scores(table, shuffled(labels, design.person, PERMUTATIONS), design)
    )
    gap = np.abs(ours - default).max()
    same = [int(np.isclose(ours, theirs).sum()) for theirs in (plain_once, default)]
    print(f"| Permutations, {people} x {width} | {slow:.1f} s | {fast:.1f} s | {slow / fast:.1f}x |")
    print(
        f"  {same[0]} scores equal the converged ones, and {same[1]} the default's; those differ by {gap:.4f} at most"
    )


def main() -> None:
    tenuto.biomarkers(np.random.default_rng(0).normal(size=(2_000, 150)))
    print(f"Peak memory with 2,000 x 150: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    for shape in ((26, 26, 51), (150, 150, 51), (2_000, 150, 3)):
        time_biomarkers(*shape)
    for shape in ((32, 26), (142, 150)):
        time_permutations(*shape)


if __name__ == "__main__":
    main()
