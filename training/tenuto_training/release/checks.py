"""From paired differences to verdicts. A difference is the challenger's loss minus another's, so lower is better."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from tenuto_core.arrays import FloatArray
from tenuto_training.release.evidence import CONFIDENCE, Evidence

Verdict = Literal["pass", "fail", "inconclusive"]
FEWEST = 5  # people. A figure of fewer would say too much about one of them, and nothing about a model
LEAST_SKEW = 1.0  # a small sample hides its long tail
MOST_PEOPLE = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """Of a mean difference. Each bound is one-sided: Student's, with Johnson's term for the skew on that side."""

    people: int
    mean: float = 0
    sd: float = 0
    left_skew: float = 0
    right_skew: float = 0
    blunder: float = 0  # the cost of one bad mistake, which the next person may bring although none of these did
    confidence: float = CONFIDENCE

    @classmethod
    def of(cls, evidence: Evidence) -> Estimate:
        """With the same bound."""
        mean, people = evidence.model - evidence.constant, evidence.people
        return cls(people, mean, (-evidence.gain_at_least - mean) * people**0.5 / stdtrit(people - 1, CONFIDENCE))

    @property
    def low(self) -> float:
        return self.mean - self._errors(self.left_skew) * self.sd / math.sqrt(self.people)

    @property
    def high(self) -> float:
        error = math.hypot(self.sd / math.sqrt(self.people), self.blunder / self.people)
        return self.mean + self._errors(self.right_skew) * error

    def _errors(self, skew: float) -> float:
        t = float(stdtrit(self.people - 1, self.confidence))
        return t + skew * (2 * t**2 + 1) / (6 * math.sqrt(self.people))


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    people: int
    margin: float
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    more_people: int | None = None  # that would settle it, if the estimate holds
    blocking: bool = True


def paired(differences: FloatArray, people: np.ndarray, blunder: float = 0, confidence: float = CONFIDENCE) -> Estimate:
    """By person first, since one person's interviews are not independent. NaN is an interview that has no say."""
    given = ~np.isnan(differences)
    _, person = np.unique(people[given], return_inverse=True)
    if len(each := np.bincount(person, differences[given]) / np.bincount(person)) < FEWEST:
        return Estimate(len(each))
    skew = float(((each - each.mean()) ** 3).mean() / max(each.std(), 1e-9) ** 3)
    skews = max(-skew, LEAST_SKEW), max(skew, LEAST_SKEW)
    return Estimate(len(each), float(each.mean()), float(each.std(ddof=1)), *skews, blunder, confidence)


def no_worse(name: str, estimate: Estimate, margin: float, min_people: int) -> Check:
    """What a replacement must show."""

    def rule(e: Estimate) -> Verdict:
        if e.mean > margin or e.low > 0:
            return "fail"
        return "pass" if e.mean <= 0 and e.high <= margin and e.people >= min_people else "inconclusive"

    return _check(name, estimate, margin, rule, min_people)


def gain(name: str, estimate: Estimate, worthwhile: float, min_people: int) -> Check:
    """What a first champion must show. It has no margin, and fails if even its best case is not worthwhile."""

    def rule(e: Estimate) -> Verdict:
        if e.high < 0:
            return "pass" if e.people >= min_people else "inconclusive"
        return "fail" if e.mean >= 0 or e.low > -worthwhile else "inconclusive"

    return _check(name, estimate, 0, rule, min_people)


def guard(name: str, estimate: Estimate, margin: float) -> Check:
    """It asks for no proof, since with several checks noise alone would then stop most releases."""
    return _check(name, estimate, margin, lambda e: "pass" if e.mean <= margin else _fail_if(e.low > 0), FEWEST)


def unless_failed(check: Check) -> Check:
    return replace(check, blocking=check.verdict == "fail")


def verdict_of(checks: Iterable[Check]) -> Verdict:
    verdicts = {check.verdict for check in checks if check.blocking}
    return "pass" if verdicts == {"pass"} else _fail_if("fail" in verdicts)


def _fail_if(failed: bool) -> Verdict:
    return "fail" if failed else "inconclusive"


def _check(name: str, estimate: Estimate, margin: float, rule: Callable[[Estimate], Verdict], fewest: int) -> Check:
    if (people := estimate.people) < FEWEST:
        return Check(name, "inconclusive", people, margin, more_people=fewest - people)
    needed = people
    while needed < MOST_PEOPLE and rule(replace(estimate, people=needed)) == "inconclusive":
        needed += 1 + needed // 50
    more = needed - people if people < needed < MOST_PEOPLE else None
    return Check(name, rule(estimate), people, margin, estimate.mean, float(estimate.low), float(estimate.high), more)
