"""Thousands of logistic regressions on one table at once.

Each is scikit-learn's mean imputer, `StandardScaler` and `LogisticRegression(class_weight="balanced")`, fitted to its
own rows and labels. They share the table, so a step of all of them is a few matrix products. Fitted one by one, most
of their time would go to overhead.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tenuto_core.arrays import FloatArray

CELLS = 60_000  # of each working array, so that they stay in the cache
TOLERANCE = 1e-7  # of the gradient, for each row
MOST_STEPS = 100
CONSTANT = 1e-7  # of a feature's deviation over all rows


@dataclass(frozen=True, eq=False)
class Fits:
    logits: FloatArray  # of every row, fitted or not: (P, N)
    weights: FloatArray  # of the standardised features: (P, F)


def fit_many(table: FloatArray, labels: np.ndarray, fitted: np.ndarray, c: FloatArray | float = 1.0) -> Fits:
    """A table (N, F), with NaN for a missing value, and for each of P problems its labels and its rows, (P, N)."""
    present = np.isfinite(table)
    masked = np.ma.masked_invalid(table)
    values = np.ma.filled((masked - masked.mean(0)) / masked.std(0), 0)  # changes no fit, and keeps the sums exact
    size, strengths = max(1, CELLS // max(table.shape)), np.broadcast_to(c, len(labels))[:, None]
    blocks = (slice(start, start + size) for start in range(0, len(labels), size))
    parts = [_fit(values, present, labels[at], fitted[at], strengths[at]) for at in blocks]
    return Fits(np.concatenate([part.logits for part in parts]), np.concatenate([part.weights for part in parts]))


def _fit(values: FloatArray, present: np.ndarray, labels: np.ndarray, fitted: np.ndarray, c: FloatArray) -> Fits:
    """Newton's method, with conjugate gradients for each step. A problem's last coefficient is its intercept."""
    rows, gaps = fitted.astype(float), ~present.all(0)
    count, absent = rows.sum(1, keepdims=True), (~present[:, gaps]).astype(float)
    seen = rows @ present
    means = rows @ values / np.maximum(seen, 1)
    deviations = np.sqrt(np.maximum(rows @ values**2 - seen * means**2, 0) / count)
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > CONSTANT)
    positives = (rows * labels).sum(1, keepdims=True)
    shares = c * rows * count / (2 * np.maximum(np.where(labels, positives, count - positives), 1))
    penalised = np.r_[np.ones(values.shape[1]), 0]

    def forward(coefficients: FloatArray) -> FloatArray:
        weights = coefficients[:, :-1] * scales
        shift = coefficients[:, -1:] - _dot(weights, means)
        return np.asarray(weights @ values.T + shift + (weights[:, gaps] * means[:, gaps]) @ absent.T)

    def backward(residuals: FloatArray) -> FloatArray:
        total = residuals.sum(1, keepdims=True)
        sums = residuals @ values - total * means
        sums[:, gaps] += residuals @ absent * means[:, gaps]
        return np.hstack([sums * scales, total])

    coefficients = np.zeros((len(labels), len(penalised)))
    for _ in range(MOST_STEPS):
        predicted = expit(logits := forward(coefficients))
        gradient = backward(shares * (predicted - labels)) + penalised * coefficients
        if (np.abs(gradient) <= TOLERANCE * c * count).all():
            return Fits(logits, coefficients[:, :-1])
        curvature = shares * predicted * (1 - predicted)
        coefficients -= _solve(lambda v, h=curvature: backward(h * forward(v)) + penalised * v, gradient)  # type: ignore[misc]
    raise FloatingPointError("a logistic regression did not converge")


def _solve(times: Callable[[FloatArray], FloatArray], wanted: FloatArray) -> FloatArray:
    """Conjugate gradients for each row, until little of it is left."""
    solution, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted
    left = _dot(residual, residual)
    enough = 0.01 * left
    for _ in range(MOST_STEPS):
        image = times(direction)
        step = left / np.maximum(_dot(direction, image), 1e-300)
        solution += step * direction
        residual -= step * image
        before, left = left, _dot(residual, residual)
        if (left <= enough).all():
            break
        direction = residual + left / np.maximum(before, 1e-300) * direction
    return solution


def _dot(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("pf,pf->p", a, b)[:, None])
