"""The compiled loops. Each takes trajectories as rows, (C, T), with each one's values first and their count, (C,)."""

import numba
import numpy as np

from tenuto_core.arrays import FloatArray, IntArray

RADIUS = 0.1  # of the range: nearer than this, two utterances recur
TOLERANCE = 0.2  # of the deviation, for sample entropy, whose templates have two values
LONGEST_STRIDE = 10  # Higuchi's k
ROUNDING = 1e-12  # a range this small, relative to the values, is floating-point noise


@numba.njit(nogil=True, cache=True)
def closed_up(trajectories: FloatArray) -> tuple[FloatArray, IntArray]:
    """(T, C) -> rows and counts, of the finite values. A row that is constant but for rounding is made so."""
    rows, counts = np.zeros(trajectories.shape[::-1]), np.zeros(trajectories.shape[1], np.int64)
    for c in range(len(rows)):
        count, low, high = 0, np.inf, -np.inf
        for value in trajectories[:, c]:
            if np.isfinite(value):
                rows[c, count], count, low, high = value, count + 1, min(low, value), max(high, value)
        counts[c] = count
        if count and high - low <= ROUNDING * abs(high):
            rows[c, :count] = high
    return rows, counts


@numba.njit(nogil=True, cache=True)
def pooled(rows: FloatArray, counts: IntArray) -> FloatArray:
    """Mean, deviation and maximum: (C, 3)."""
    out = np.full((len(rows), 3), np.nan)
    for c in np.flatnonzero(counts):
        x = rows[c, : counts[c]]
        out[c] = x[0] + (x - x[0]).mean(), (x - x[0]).std(), x.max()
    return out


@numba.njit(nogil=True, cache=True)
def entropy(rows: FloatArray, counts: IntArray, bins: int) -> FloatArray:
    """Shannon's, in nats, over equal bins of the range: (C, 1)."""
    out = np.full((len(rows), 1), np.nan)
    for c in np.flatnonzero(counts):
        x = rows[c, : counts[c]]
        low, at_least, out[c] = x.min(), len(x), 0
        width = (x.max() - low) / bins
        for edge in range(1, bins + 1):
            above, bound = 0, low + edge * width if edge < bins else np.inf
            for i in range(len(x)):
                above += x[i] >= bound
            if at_least > above:
                out[c, 0] += (at_least - above) / len(x) * np.log(len(x) / (at_least - above))
            at_least = above
    return out


@numba.njit(nogil=True, cache=True)
def dynamics(rows: FloatArray, counts: IntArray) -> FloatArray:
    """Slope, the differences' deviation and variance, trend reversals, and lag-1 autocorrelation: (C, 5)."""
    out = np.full((len(rows), 5), np.nan)
    for c in np.flatnonzero(counts >= 2):
        x, n = rows[c, : counts[c]] - rows[c, 0], counts[c]
        before, after, drift = x[:-1].mean(), x[1:].mean(), x[-1] / (n - 1)
        trend = volatility = together = early = late = reversals = 0.0
        for t in range(1, n):
            step = x[t] - x[t - 1]
            trend += (t - (n - 1) / 2) * x[t]
            volatility += (step - drift) ** 2 / (n - 1)
            reversals += t > 1 and step * (x[t - 1] - x[t - 2]) < 0
            together += (x[t - 1] - before) * (x[t] - after)
            early, late = early + (x[t - 1] - before) ** 2, late + (x[t] - after) ** 2
        varies = min(early, late) > ROUNDING * max(early, late)
        correlation = together / np.sqrt(early) / np.sqrt(late) if varies else 0.0
        out[c] = 12 * trend / (n * (n * n - 1.0)), np.sqrt(volatility), volatility, reversals, correlation
    return out


@numba.njit(nogil=True, cache=True)
def pairs(rows: FloatArray, counts: IntArray) -> FloatArray:
    """Recurrence rate, determinism and sample entropy: (C, 3).

    All three come from the distances between utterances, which are taken a diagonal at a time and never stored.
    """
    out = np.full((len(rows), 3), np.nan)
    for c in np.flatnonzero(counts):
        x, n = rows[c, : counts[c]], counts[c]
        radius, tolerance = RADIUS * (x.max() - x.min()), TOLERANCE * (x - x[0]).std()
        recurrent = runs_of_two = runs_of_three = alike_for_two = alike_for_three = 0
        for lag in range(1, n):
            later = x[lag:]
            for i in range(len(later) - 2):
                first, second, third = abs(x[i] - later[i]), abs(x[i + 1] - later[i + 1]), abs(x[i + 2] - later[i + 2])
                two = max(first, second)
                three = max(two, third)
                recurrent += first <= radius
                runs_of_two += two <= radius
                runs_of_three += three <= radius
                alike_for_two += two < tolerance
                alike_for_three += three < tolerance
            last = abs(x[n - lag - 1] - x[n - 1]) <= radius
            second_last = len(later) > 1 and abs(x[n - lag - 2] - x[n - 2]) <= radius
            recurrent, runs_of_two = recurrent + last + second_last, runs_of_two + (last and second_last)
        out[c, 0] = (n + 2 * recurrent) / n**2
        # A line of L points holds L - 1 runs of two and L - 2 of three.
        out[c, 1] = (2 * runs_of_two - runs_of_three) / max(recurrent, 1) if radius else 1
        if n >= 4:  # with no match, it is the highest that one match would allow
            ratio = alike_for_two / alike_for_three if alike_for_three else (n - 2) * (n - 3) / 2
            out[c, 2] = np.log(ratio) if radius else 0
    return out


@numba.njit(nogil=True, cache=True)
def higuchi(rows: FloatArray, counts: IntArray) -> FloatArray:
    """The fractal dimension: (C, 1). Strides stop at half of the length, and one that finds no change is left out."""
    out = np.full((len(rows), 1), np.nan)
    for c in np.flatnonzero(counts >= 4):
        x, n = rows[c, : counts[c]], counts[c]
        used = sum_u = sum_v = sum_uu = sum_uv = 0.0
        for k in range(1, min(LONGEST_STRIDE, n // 2) + 1):
            length = 0.0
            for start in range(k):
                path = 0.0
                for i in range(start + k, n, k):
                    path += abs(x[i] - x[i - k])
                length += path * (n - 1) / ((n - start - 1) // k * k**3)
            if length:
                u, v = -np.log(k), np.log(length)
                used, sum_u, sum_v, sum_uu, sum_uv = used + 1, sum_u + u, sum_v + v, sum_uu + u * u, sum_uv + u * v
        out[c] = (used * sum_uv - sum_u * sum_v) / (used * sum_uu - sum_u**2) if used > 1 else 1
    return out
