"""Whether a version's traffic is still like its reference. This is arithmetic alone."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv, ndtri

from tenuto_core.arrays import FloatArray
from tenuto_core.reference import DECIMALS, Reference
from tenuto_services.monitor.budget import Budget
from tenuto_services.monitor.cusum import Cusum, log_ratio
from tenuto_services.monitor.weeks import Weeks, add_to_means

KEPT = 300  # recent answers
SCORED_OVER = 200
TO_REBASELINE = 100
FEWEST_PEOPLE = 30  # in a reference. With fewer, limits that keep to the budget are nearly out of reach
USUAL_ABSTENTION = 0.05  # traffic is rougher than a corpus, so up to this share is no drift


@dataclass(frozen=True)
class Seen:
    at: float
    interviewed_at: float
    who: int | None
    abstained: bool
    signals: dict[str, float]

    def repeats(self, earlier: Sequence[Seen]) -> bool:
        """Whether it is one person's interview, sent again."""
        return bool(self.who and self.signals) and any(e.who == self.who and e.signals == self.signals for e in earlier)

    @staticmethod
    def token(person: str | None) -> int | None:
        """Enough to tell a few hundred people apart."""
        return None if person is None else zlib.crc32(person.encode())


@dataclass
class Drift:
    reference: Reference | None  # none while a new one is being gathered
    tests: dict[str, Cusum] = field(default_factory=dict)
    recent: list[Seen] = field(default_factory=list)
    unpicked: int = 0  # answers since the last alarm was raised. Those that raised it overstate the shift
    weeks: Weeks = field(default_factory=dict)

    def add(self, answers: Sequence[Seen], budget: Budget) -> None:
        """The result is the same however the answers are divided among calls."""
        steps = self._stepper(budget)
        for done, (answer, scores) in enumerate(zip(answers, self._scores(answers), strict=True), 1):
            if answer.repeats(self.recent):
                continue
            self.recent.append(answer)
            del self.recent[:-KEPT]
            self.unpicked += 1
            add_to_means(self.weeks, answer.interviewed_at, scores | {"abstention": answer.abstained})
            for name, step in steps(answer, scores).items():
                test = self.tests.get(name) or self.tests.setdefault(name, Cusum())
                standing = test.raised
                test.add(step, answer.interviewed_at)
                self.unpicked *= standing or not test.raised
            if not self.reference and self._gathered():
                return self.add(answers[done:], budget)
        return None

    def rebaseline(self) -> None:
        """On the answers since the last standing alarm, and as many more as are needed."""
        self.unpicked *= any(test.raised for test in self.tests.values())
        self.reference, self.tests = None, {}
        self._gathered()

    def scores(self) -> dict[str, float]:
        """Each signal's recent mean normal score: near 0 with no drift, and near 1 a deviation higher."""
        means = {}
        for name, known in self.reference.signals.items() if self.reference else ():
            if values := [each.signals[name] for each in self.recent[-SCORED_OVER:] if name in each.signals]:
                means[name] = float(normal_scores(values, known).mean())
        return means

    def needs(self) -> int:
        """How many more scored answers a new reference waits for, at the least."""
        scored = [each for each in self._unpicked() if not each.abstained]
        return 0 if self.reference else max(TO_REBASELINE - len(scored), FEWEST_PEOPLE - _people(scored), 0)

    def _unpicked(self) -> list[Seen]:
        return self.recent[-self.unpicked :] if self.unpicked else []

    def _gathered(self) -> bool:
        if not self.needs():
            self.recent = new = self._unpicked()
            self.reference = Reference.of([e.signals for e in new], [e.abstained for e in new], _people(new))
        return self.reference is not None

    def _scores(self, answers: Sequence[Seen]) -> list[dict[str, float]]:
        """The normal score of each answer's signals."""
        scores: list[dict[str, float]] = [{} for _ in answers]
        for name, known in self.reference.signals.items() if self.reference else ():
            having = [i for i, each in enumerate(answers) if name in each.signals]
            values = normal_scores([answers[i].signals[name] for i in having], known)
            for i, score in zip(having, values.tolist(), strict=True):
                scores[i][name] = score
        return scores

    def _stepper(self, budget: Budget) -> Callable[[Seen, dict[str, float]], dict[str, float]]:
        """From an answer and its scores to what it adds to each test."""
        if not (reference := self.reference):
            return lambda *_: {}
        usual, ratio_limit = _usual_abstention(reference), budget.ratio_limit
        limits = {name: budget.rank_limits(min(reference.people, len(v))) for name, v in reference.signals.items()}
        return lambda answer, scores: (
            {"abstention up": log_ratio(answer.abstained, usual) / ratio_limit}
            | {
                f"{name} {direction}": (sign * score - limits[name].allowance) / limits[name].limit
                for name, score in scores.items()
                for direction, sign in (("up", 1), ("down", -1))
            }
        )


def normal_scores(values: Sequence[float], known: Sequence[float]) -> FloatArray:
    """Of each value's rank among the sorted `known`. A tie gets the mean over the ranks that it might have had."""
    sums = np.r_[0, ndtri((np.arange(len(known) + 1) + 0.5) / (len(known) + 1)).cumsum()]
    rounded = np.round(values, DECIMALS)
    first, last = np.searchsorted(known, rounded, "left"), np.searchsorted(known, rounded, "right") + 1
    return np.asarray((sums[last] - sums[first]) / (last - first))


def _people(answers: Sequence[Seen]) -> int:
    return len({each.who for each in answers} - {None}) + sum(each.who is None for each in answers)


def _usual_abstention(reference: Reference) -> float:
    """The highest share that the reference makes plausible."""
    count = reference.abstained * reference.people
    return max(float(betaincinv(count + 1, reference.people - count + 1, 0.99)), USUAL_ABSTENTION)
