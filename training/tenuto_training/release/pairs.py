"""What the challenger and the champion each made of the same labelled interviews."""

import json
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError
from tenuto_core.interview import Interview
from tenuto_core.ledger.gates import Shadowed
from tenuto_core.prediction import Prediction
from tenuto_core.process import counted
from tenuto_features.corpus.labels import Labels, loosely
from tenuto_features.corpus.store import Record
from tenuto_training.bundle import Bundle
from tenuto_training.release.losses import Task
from tenuto_training.scoring import Scorer, load_scorer


@dataclass(frozen=True, eq=False)
class Pair:
    """A forecast is None where that version had no numbers or refused the input, or where there is no champion."""

    person: str
    target: int
    attributes: Mapping[str, str]
    challenger: FloatArray | None
    champion: FloatArray | None
    length: FloatArray | None = None  # the last three are not known of a shadow pair
    slower: float = float("nan")  # seconds
    too_uncertain: bool = False  # whether the challenger would withhold its forecast


def scored_pairs(task: Task, records: Sequence[Record], challenger: Bundle, champion: Bundle | None) -> Iterator[Pair]:
    ours, theirs = load_scorer(challenger), load_scorer(champion) if champion else None
    for number, record in enumerate(counted(records, len(records), "gate: scoring interviews")):
        step = 1 if number % 2 else -1  # each goes first in turn, so that neither has the warmer caches
        (new, slow), (old, usual) = [_timed(each, record.interview) for each in (ours, theirs)[::step]][::step]
        target, length = task.target(record.labels), task.length(record.interview)
        assert target is not None
        challengers, champions = _forecasts(task, new.numbers, old.numbers)
        yield Pair(
            record.person,
            target,
            record.labels.attributes,
            challengers,
            champions,
            length,
            slow - usual,
            bool(new.withheld),
        )


def shadow_pairs(task: Task, shadowed: Sequence[Shadowed], taken: Collection[str], counts: Counter[str]) -> list[Pair]:
    """Without the loose names and input hashes that are `taken`. An input that is sent again is the same person's."""
    pairs, whose = [], dict[str, str]()
    for each in shadowed:
        target = task.target(Labels(score=each.outcome.score, label=each.outcome.label)) if each.outcome else None
        if each.failed:
            counts["shadow_failed"] += 1
        elif target is None:
            counts["shadow_unlabelled"] += 1
        elif (each.person and loosely(each.person) in taken) or each.input_hash in taken:
            counts["shadow_known_person"] += 1
        else:
            new, old = _forecasts(task, each.shadow, each.served)
            person = whose.setdefault(each.input_hash, json.dumps([each.person or each.input_hash]))
            pairs.append(Pair(person, target, {key: str(value) for key, value in each.attributes.items()}, new, old))
    return pairs


def _timed(scorer: Scorer | None, interview: Interview) -> tuple[Prediction, float]:
    started, prediction = time.perf_counter(), Prediction()
    with suppress(InputError):
        prediction = scorer.predict(interview) if scorer else prediction
    return prediction, time.perf_counter() - started if prediction.numbers else float("nan")


def _forecasts(task: Task, *numbers: Mapping[str, Any]) -> list[FloatArray | None]:
    return [task.forecast(each) if each else None for each in numbers]
