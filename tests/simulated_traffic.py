"""Years of a clinic's traffic to both models, through the monitor's own arithmetic."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from tenuto_core.reference import SIGNALS, Reference
from tenuto_services.monitor.budget import Budget
from tenuto_services.monitor.calibration import Judged, run_tests
from tenuto_services.monitor.drift import Drift, Seen

YEAR = 2_600
BUDGET = Budget(0.05, YEAR)
ABSTAINING = 0.03


@dataclass
class Stream:
    """Independent signals, which is the hardest case for a shared budget. A column each."""

    model: str
    known: np.ndarray
    values: np.ndarray
    abstained: np.ndarray  # of the known, and then of the values

    @classmethod
    def drawn(cls, random, model, people, length=YEAR, shift=0.0, after=0, abstaining=ABSTAINING):
        known, values = (random.normal(size=(count, len(SIGNALS[model]))) for count in (people, length))
        values[after:, 0] += shift
        return cls(model, known, values, random.random(people + length) < abstaining)

    def watched(self):
        known, values = ([dict(zip(SIGNALS[self.model], row, strict=True)) for row in rows.tolist()] for rows in self)
        drift = Drift(Reference.of(known, self.abstained[: len(known)], len(known)))
        flags = self.abstained[len(known) :].tolist()
        return drift, [Seen(i, i, None, flags[i], signals) for i, signals in enumerate(values)]

    def __iter__(self):
        return iter((self.known, self.values))


def raised(tests):
    return {name for name, test in tests.items() if test.raised}


def judged(measures):
    return [Judged(i, i, None, {}, i, i, each) for i, each in enumerate(measures)]


def pits(random, count, coverage=0.9):
    """Uniform inside the central 90% and outside it, which gives a test nothing to go on but the coverage."""
    outside, spot = random.random(count) > coverage, random.random(count)
    return [{"pit": pit} for pit in np.where(outside, (0.1 * spot - 0.05) % 1, 0.05 + 0.9 * spot).tolist()]


def outcomes(random, count, odds=1.0):
    chance = ndtr(random.normal(-0.3, 0.7, count))
    labels = random.random(count) < odds * chance / (1 + (odds - 1) * chance)
    return [{"probability": p, "label": y} for p, y in zip(chance.tolist(), labels.tolist(), strict=True)]


def quiet_year(seed, people):
    """The streams of both models, and the tests that alarmed. Every interview has a label."""
    random, alarms = np.random.default_rng([people, seed]), set()
    streams = [Stream.drawn(random, model, people) for model in SIGNALS]
    for drift, seen in (stream.watched() for stream in streams):
        drift.add(seen, BUDGET)
        alarms |= raised(drift.tests)
    for measures in (pits(random, YEAR), outcomes(random, YEAR)):
        alarms |= raised(run_tests(judged(measures), {}, BUDGET))
    return streams, alarms


def shifted_stream(seed, people):
    return Stream.drawn(np.random.default_rng([people, seed, 1]), "severity", people, 600, shift=1)


def answers_to_alarm(stream):
    """From a standing start, which is the slowest."""
    drift, seen = stream.watched()
    for count, answer in enumerate(seen, 1):
        drift.add([answer], BUDGET)
        if "embedding up" in raised(drift.tests):
            return count
    return np.inf


def labels_to_alarm(measures, test):
    window = judged(measures)
    counts = range(len(window) + 1)
    return bisect_left(counts, True, key=lambda count: test in raised(run_tests(window[:count], {}, BUDGET)))
