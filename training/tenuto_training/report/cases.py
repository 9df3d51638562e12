"""Four case studies, chosen by a rule so that nobody picks the flattering ones."""

from dataclasses import dataclass

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_training.report.cohort import Cohort
from tenuto_training.severity.trajectory import key_utterances, settled_at

MARKED = 3  # utterances


@dataclass(frozen=True, eq=False)
class Case:
    title: str
    rule: str
    steps: FloatArray  # (T, K)
    score: int
    key: dict[int, float]  # by how many points each of its key utterances moved the mean
    settled_at: int
    who: str | None  # these two only when asked to quote
    quotes: dict[int, str]


def case_studies(cohort: Cohort, quote: bool) -> list[Case]:
    each = cohort.series().each
    error, sd = np.sqrt(each["squared_error"]), each["sd"]
    wide = sd >= np.quantile(sd, 2 / 3)
    rules: dict[str, tuple[str, list[np.ndarray]]] = {  # in words, and as keys to sort by, the last of them first
        "Overconfident error": ("the largest error relative to sigma", [-error / sd]),
        "Accurate and confident": ("the smallest sum of error and sigma", [error + sd]),
        "Ambiguous but correct": ("the smallest error in the widest third", [error, ~wide]),
        "Calibrated uncertainty": (
            "the largest error within one sigma, in the widest third",
            [-error, error > sd, ~wide],
        ),
    }
    cases, taken = [], set[int]()
    for title, (rule, keys) in rules.items():
        taken.add(chosen := next(i for i in np.lexsort(keys).tolist() if i not in taken))
        record, predicted = cohort.records[chosen], cohort.predicted[chosen]
        moves = key_utterances(predicted["steps"], predicted["prior"], cohort.scale)[:MARKED]
        key = dict(sorted((move["index"], move["shift"]) for move in moves))
        who = f"{record.id} of source {record.source}" if quote else None
        quotes = {index: record.interview.turns[index].text for index in key if quote}
        score, settled = int(record.labels.score or 0), settled_at(predicted["steps"], cohort.scale)
        cases.append(Case(title, rule, predicted["steps"], score, key, settled, who, quotes))
    return cases
