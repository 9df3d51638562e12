"""The t-tests of the paper's Tables 6 and 7. They are over seeds, so they say nothing of another sample of people."""

import math
from dataclasses import dataclass

from scipy.special import stdtr

STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "\N{DAGGER}"}


@dataclass(frozen=True)
class Sample:
    mean: float
    sd: float | None  # None for a single run
    n: int


@dataclass(frozen=True)
class TTest:
    t: float
    df: float
    p: float


def below(sample: Sample, known: float) -> TTest | None:
    """One sample and one tail: is the mean below a known figure? None where the runs do not vary."""
    if not sample.sd:
        return None
    t = (sample.mean - known) / (sample.sd / math.sqrt(sample.n))
    return TTest(t, sample.n - 1, float(stdtr(sample.n - 1, t)))


def welch(first: Sample, second: Sample) -> TTest | None:
    """Two tails, with Welch-Satterthwaite degrees of freedom."""
    if first.sd is None or second.sd is None or first.sd == second.sd == 0:
        return None
    a, b = first.sd**2 / first.n, second.sd**2 / second.n
    t, df = (first.mean - second.mean) / math.sqrt(a + b), (a + b) ** 2 / (a**2 / (first.n - 1) + b**2 / (second.n - 1))
    return TTest(t, df, float(2 * stdtr(df, -abs(t))))


def stars(p: float) -> str:
    return next((mark for level, mark in STARS.items() if p < level), "ns")
