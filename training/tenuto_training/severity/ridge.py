"""Fitting the linear members, so that what they store is about no one person."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array, issparse, vstack
from sklearn.linear_model import Ridge, RidgeCV

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_features.text.grams import BITS
from tenuto_training.severity.regressors import Basis, Regressors
from tenuto_training.severity.speech import Speech

SHARED_BY = 5  # people, behind each landmark and each run of characters
LANDMARKS = 2_048
SHARPNESS = 3.0  # the kernel falls to exp(-3) at the mean distance between utterances, whatever the encoder
JITTER = 0.01
BLOCK = 32  # interviews
PENALTIES = np.logspace(-2, 2.5, 19)  # in units of the features' total variance
MOST_TO_TUNE_ON = 1_000  # people: the search is cubic in them, and the best penalty hardly depends on their number


def fit_regressors(speeches: Sequence[Speech], targets: FloatArray, people: Sequence[str]) -> Regressors:
    visits = defaultdict(list)
    for person, speech in zip(people, speeches, strict=True):
        visits[person].append(speech)
    landmarks, sharpness = _landmarks([np.concatenate([speech.vectors for speech in own]) for own in visits.values()])
    basis = Basis(landmarks, sharpness, *_vocabulary(list(visits.values())))

    means, nearness, wording = _pooled(basis, speeches)
    # Whitening by the landmarks' own kernel makes ridge on nearness the same as kernel ridge (Nystrom's method).
    root = cholesky(basis.nearness(landmarks) + JITTER * np.eye(len(landmarks), dtype=np.float32))
    views = means, solve_triangular(root, nearness.T, trans="T").T, wording
    linear, kernel, words = fits = [fit_ridge(view, targets, people) for view in views]
    coefficients = np.concatenate([linear.coef_, solve_triangular(root, kernel.coef_), words.coef_], dtype=np.float32)
    intercepts = np.array([fit.intercept_ for fit in fits])
    return Regressors(landmarks, sharpness, basis.buckets, basis.rarity, coefficients, intercepts)


def fit_ridge(features: Any, targets: FloatArray | IntArray, people: Sequence[str]) -> Any:
    """Each person is one row. Ridge picks its penalty by leaving a row out, where a second visit would let it cheat."""
    _, person = np.unique(people, return_inverse=True)
    shares = csr_array((1 / np.bincount(person)[person], (person, np.arange(len(person)))))
    features, targets = shares @ features, shares @ targets
    variance = max((features**2).mean(0).sum() - (features.mean(0) ** 2).sum(), 1e-9)
    some = np.random.default_rng(0).permutation(len(targets))[:MOST_TO_TUNE_ON]
    tuned = RidgeCV(PENALTIES * variance).fit(features[some], targets[some])
    return tuned if len(some) == len(targets) else Ridge(tuned.alpha_).fit(features, targets)


def _pooled(basis: Basis, speeches: Sequence[Speech]) -> list[Any]:
    """Each view's weighted mean, a row for each interview. A few are taken at a time, which bounds the memory."""
    blocks = []
    for start in range(0, len(speeches), BLOCK):
        block = speeches[start : start + BLOCK]
        shares = np.concatenate([speech.weights / speech.weights.sum() for speech in block])
        means = csr_array((shares, np.arange(len(shares)), np.cumsum([0] + [len(speech.words) for speech in block])))
        vectors, grams = np.concatenate([s.vectors for s in block]), vstack([s.grams for s in block], "csr")
        blocks.append([means @ view for view in basis.views(vectors, grams)])
    return [vstack(rows, "csr") if issparse(rows[0]) else np.vstack(rows) for rows in zip(*blocks, strict=True)]


def _landmarks(vectors: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """From each person's vectors. A landmark is the mean of the nearest utterance of the nearest people to a seed.

    That predicts nearly as well as a kernel on the utterances, which would put everyone's vectors in the bundle.
    There are half as many as utterances at most, so that those cannot be solved for.
    """
    everyone = np.concatenate(vectors)
    seeds = everyone[np.random.default_rng(0).permutation(len(everyone))[: min(LANDMARKS, len(everyone) // 2)]]
    nearest, closeness, start = [], [], 0
    for own in vectors:
        cosines = own @ seeds.T
        nearest.append(start + cosines.argmax(0))
        closeness.append(cosines.max(0))
        start += len(own)
    closest = np.argpartition(closeness, -SHARED_BY, axis=0)[-SHARED_BY:]
    sums = everyone[np.take_along_axis(np.array(nearest), closest, 0)].sum(0)
    mean_distance = max(1 - np.square(everyone.mean(0)).sum(), 1e-3)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True), np.array([SHARPNESS / mean_distance], np.float32)


def _vocabulary(visits: list[list[Speech]]) -> tuple[IntArray, FloatArray]:
    """From each person's interviews: the runs of characters that several people used, and their rarity."""
    used = [np.concatenate([speech.grams.indices for speech in own]) for own in visits]
    people = np.bincount(np.concatenate([np.unique(own) for own in used]), minlength=1 << BITS)
    buckets, utterances = np.flatnonzero(people >= SHARED_BY), sum(len(s.words) for own in visits for s in own)
    rarity = 1 + np.log(utterances / np.bincount(np.concatenate(used))[buckets])
    return buckets.astype(np.int32), rarity.astype(np.float32)
