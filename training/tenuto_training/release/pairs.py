"""What the challenger and the champion each made of the same labelled interviews."""

import json
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.ledger.gates import Shadowed
from tenuto_core.process import counted
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.store import Record
from tenuto_training.bundle import Bundle
from tenuto_training.release.losses import Task
from tenuto_training.scoring import Scorer, load_scorer

NO_THRESHOLDS = {"max_sd": None, "min_confidence": None}


@dataclass(frozen=True, eq=False)
class Pair:
    """A forecast is None where that version abstained or refused the input, or where there is no champion."""

    person: str
    target: int
    attributes: Mapping[str, str]
    challenger: FloatArray | None
    champion: FloatArray | None
    length: FloatArray | None = None  # the last two are not known of a shadow pair
    slower: float = float("nan")  # seconds


def scored_pairs(task: Task, records: Sequence[Record], challenger: Bundle, champion: Bundle | None) -> Iterator[Pair]:
    ours, theirs = _without_thresholds(challenger), _without_thresholds(champion) if champion else None
    for number, record in enumerate(counted(records, len(records), "gate: scoring interviews")):
        step = 1 if number % 2 else -1  # each goes first in turn, so that neither has the warmer caches
        (new, slow), (old, usual) = [_timed(task, each, record.interview) for each in (ours, theirs)[::step]][::step]
        target, length = task.target(record.labels), task.length(record.interview)
        assert target is not None
        yield Pair(record.person, target, record.labels.attributes, new, old, length, slow - usual)


def shadow_pairs(task: Task, shadowed: Sequence[Shadowed], taken: Collection[str], counts: Counter[str]) -> list[Pair]:
    """Without the people whose names are `taken`. An unnamed interview that is sent again is the same person."""
    pairs = []
    for each in shadowed:
        target = task.target(Labels(score=each.outcome.score, label=each.outcome.label)) if each.outcome else None
        if not each.shadow:
            counts["shadow_failed"] += 1
        elif target is None:
            counts["shadow_unlabelled"] += 1
        elif each.person in taken:
            counts["shadow_known_person"] += 1
        else:
            new, old = _forecast(task, each.shadow), _forecast(task, each.served)
            person = json.dumps([each.person or [None if f is None else f.round(9).tolist() for f in (new, old)]])
            pairs.append(Pair(person, target, {key: str(value) for key, value in each.attributes.items()}, new, old))
    return pairs


def _without_thresholds(bundle: Bundle) -> Scorer:
    """A confidence threshold would let a version choose the people that it is judged on."""
    return load_scorer(replace(bundle, config=bundle.config | NO_THRESHOLDS))


def _timed(task: Task, scorer: Scorer | None, interview: Interview) -> tuple[FloatArray | None, float]:
    started = time.perf_counter()
    try:
        prediction = scorer.predict(interview) if scorer else None
    except InputError:
        prediction = None
    if not prediction or prediction.reasons:
        return None, float("nan")
    return task.forecast(prediction.numbers), time.perf_counter() - started


def _forecast(task: Task, answer: Mapping[str, Any]) -> FloatArray | None:
    return task.forecast(answer) if answer["status"] == "scored" else None
