"""Whether a version's answers hold up against their labels. This is arithmetic alone."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from tenuto_core import distribution
from tenuto_core.ledger.outcomes import Outcome
from tenuto_core.scale import Scale
from tenuto_services.monitor.budget import Budget
from tenuto_services.monitor.cusum import Cusum, log_ratio
from tenuto_services.monitor.weeks import KEPT, Weeks, week_of
from tenuto_training.severity.scores import binned

WINDOW = 1_000  # the latest labelled answers
MOST_SUBGROUPS = 40
PIT_BINS = 10
FURTHEST_PIT = 0.001  # one mistyped label must not count as several

Measures = dict[str, float]


@dataclass(frozen=True)
class Judged:
    """A scored answer that has a label."""

    number: int
    interviewed_at: float
    person: str | None
    attributes: dict[str, Any]
    label: int  # its number
    labelled_at: float
    measures: Measures


@dataclass(frozen=True)
class Acknowledged:
    label: int  # the number of the latest at the time
    test: Cusum


@dataclass(frozen=True)
class Group:
    attribute: str  # blank for everyone
    value: str
    labels: int
    figures: Measures


def measure(model: str, prediction_id: str, answer: Mapping[str, Any], outcome: Outcome) -> Measures:
    """Of a scored answer. The PIT's draw is seeded by its id, so that reading it again changes nothing."""
    if model == "risk":
        return {"probability": answer["probability"], "flag": answer["flag"], "label": outcome.label}
    score, probabilities = outcome.score or 0, np.array(answer["probabilities"])
    index = score - Scale.parse(outcome.scale).low
    return {
        "pit": float(probabilities[:index].sum() + random.Random(prediction_id).random() * probabilities[index]),
        "crps": float(distribution.crps(probabilities[None], np.array([index]))[0]),
        "mae": abs(score - answer["score"]),
        **{f"coverage {level}": low <= score <= high for level, (low, high) in answer["intervals"].items()},
    }


def run_tests(window: Sequence[Judged], acknowledged: Mapping[str, Acknowledged], budget: Budget) -> dict[str, Cusum]:
    """In the order of the answers, since labels may come sorted by score.

    After an `ack`, a test goes on with the labels that have come since, until the window holds no others.
    """
    starts = {name: start for name, start in acknowledged.items() if any(e.label <= start.label for e in window)}
    tests, limit = {name: replace(start.test) for name, start in starts.items()}, budget.ratio_limit
    for each in independent(window):
        for name, ratio in _log_ratios(each.measures).items():
            if name not in starts or each.label > starts[name].label:
                (tests.get(name) or tests.setdefault(name, Cusum())).add(ratio / limit, each.interviewed_at)
    return tests


def independent(window: Sequence[Judged]) -> list[Judged]:
    """One answer for each label, and for each person on one day. More would count one surprise several times."""
    kept, used = [], set[object]()
    for each in window:
        marks = {each.label, (each.person or each.number, each.interviewed_at // 86_400)}
        if used.isdisjoint(marks):
            kept.append(each)
            used |= marks
    return kept


def groups(window: Sequence[Judged], min_subgroup: int) -> list[Group]:
    """Everyone, and then the largest subgroups with enough people."""
    members = defaultdict(list)
    for each in window:
        for attribute, value in each.attributes.items():
            members[attribute, str(value)].append(each)
    large = [(key, own) for key, own in members.items() if len({e.person or e.number for e in own}) >= min_subgroup]
    large.sort(key=lambda group: (-len(group[1]), group[0]))
    return [Group(*key, len(own), _figures(own)) for key, own in [(("", ""), window), *large[:MOST_SUBGROUPS]] if own]


def by_week(window: Sequence[Judged]) -> Weeks:
    members, weeks = defaultdict(list), Weeks()
    for each in window:
        members[week_of(each.interviewed_at)].append(each)
    for week in sorted(members)[-KEPT:]:
        for name, figure in _figures(members[week]).items():
            if not name.startswith("pit"):
                weeks.setdefault(name, {})[week] = len(members[week]), figure
    return weeks


def _log_ratios(measures: Measures) -> Measures:
    """Of a model that has slipped in each way, against one that is calibrated."""
    if "pit" in measures:
        score = NormalDist().inv_cdf(min(max(measures["pit"], FURTHEST_PIT), 1 - FURTHEST_PIT))
        missed = abs(measures["pit"] - 0.5) > 0.45
        return {"coverage down": log_ratio(missed, 0.1), "outcomes up": score - 0.5, "outcomes down": -score - 0.5}
    chance, positive = measures["probability"], bool(measures["label"])
    return {
        "surprises up": log_ratio(positive == (chance < 0.5), min(chance, 1 - chance)),
        "outcomes up": log_ratio(positive, chance),
        "outcomes down": log_ratio(not positive, 1 - chance),
    }


def _figures(members: Sequence[Judged]) -> Measures:
    """Some are named with a space and then their level or bin."""
    columns = {name: np.array([each.measures[name] for each in members], float) for name in members[0].measures}
    if "pit" in columns:
        bins = np.bincount((columns.pop("pit") * PIT_BINS).astype(int).clip(max=PIT_BINS - 1), minlength=PIT_BINS)
        shares = {f"pit {(i + 1) / PIT_BINS}": count / len(members) for i, count in enumerate(bins.tolist())}
        return {name: float(values.mean()) for name, values in columns.items()} | shares
    chance, label, flag = columns["probability"], columns["label"], columns["flag"]
    promised, observed, sizes = binned(chance, label)
    each = {"brier": (chance - label) ** 2, "sensitivity": flag[label == 1], "specificity": 1 - flag[label == 0]}
    error = float(np.average(np.abs(promised - observed), weights=sizes))
    return {name: float(values.mean()) for name, values in each.items() if len(values)} | {"calibration_error": error}
