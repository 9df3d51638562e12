"""A version that is the champion with new odds. It is fitted on recorded answers, and so needs no retained input."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray
from tenuto_core.errors import CannotTrainError, InputError
from tenuto_core.ledger.lessons import Lesson, latest_lessons
from tenuto_core.ledger.trained import last_version, record_trained_on
from tenuto_core.process import counted
from tenuto_core.reference import Signals
from tenuto_core.scale import Scale
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.labels import loosely
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_training.bundle import Bundle
from tenuto_training.card import CARD, model_card
from tenuto_training.recalibration import Recalibration
from tenuto_training.release.copies import kept_bundle
from tenuto_training.release.gate import trained_on
from tenuto_training.release.losses import task_of
from tenuto_training.release.people import People
from tenuto_training.release.state import Release
from tenuto_training.scoring import load_scorer

MOST_ANSWERS = 2_000  # the latest
ROUNDING = 1e-6  # between two scorings of one interview


def recalibrate(release: Release, since: float = 0) -> int:
    """Register the challenger, on people interviewed `since` or else on enough of the latest. Gives its version."""
    workspace, model, least = release.workspace, release.model, release.workspace.settings.retraining.min_labels
    if not (champion := release.champion):
        raise CannotTrainError(f"{model} has no champion to recalibrate")
    bundle = kept_bundle(workspace, model, champion)
    people = People.read(workspace, model, task_of(bundle))
    with release.ledger.connect() as connection:
        answers = latest_lessons(connection, model, champion, MOST_ANSWERS)
    erased = Erased.read(workspace)
    answers = [each for each in answers if not (each.person and erased.has_person(TRAFFIC, each.person))]
    strangers = list(_strangers(answers, people, bundle))
    if len(strangers) < least:
        raise CannotTrainError(
            f"recalibrating needs labels on {model} version {champion}'s answers for {least} people "
            f"who are not in the corpus, and there are {len(strangers)}"
        )
    fitted = [each for rank, each in enumerate(strangers) if rank < least or each.interviewed_at >= since]
    forecasts = np.array([_forecast(each) for each in fitted])
    line = Recalibration.fit(forecasts, np.array([_target(each, bundle) for each in fitted]))
    origin = {"recalibrated": {"version": champion, "people": len(fitted)}}
    bundle = replace(recalibrated(bundle, line, forecasts), lineage=bundle.lineage | origin)
    with workspace.scratch("recalibrate") as folder:
        bundle.save(folder)
        (folder / CARD).write_text(model_card(bundle), encoding="utf-8")
        version, _ = release.registry.register(folder, last_version(release.ledger, model))
    rows = [_row(each.signals) for each in fitted]
    sendings = [each for each in answers if each.numbers and _among(each, rows)]  # the corpus may get any one of them
    names = {(TRAFFIC, name) for each in sendings if (name := each.person or each.retained)}
    record_trained_on(release.ledger, model, version.version, names | trained_on(release, champion, people.known()))
    return version.version


def recalibrated(bundle: Bundle, line: Recalibration, forecasts: FloatArray) -> Bundle:
    """The same people are flagged. Others may be too uncertain, so the reference's share moves as these forecasts'."""
    config = bundle.config | {"recalibration": asdict(line.after(Recalibration.of(bundle)))}
    if "threshold" in config:
        config["threshold"] = line.chance(bundle.config["threshold"])
    abstained = bundle.reference["abstained"] + _unsure(bundle, line(forecasts)) - _unsure(bundle, forecasts)
    return replace(bundle, config=config, reference=bundle.reference | {"abstained": min(max(abstained, 0), 1)})


def _unsure(bundle: Bundle, forecasts: FloatArray) -> float:
    if bundle.model == "risk":
        return float(np.mean(forecasts.max(1) < (bundle.config["min_confidence"] or 0)))
    _, sd = distribution.moments(forecasts, Scale.parse(bundle.scale))
    return float(np.mean(sd > (bundle.config["max_sd"] or np.inf)))


def _strangers(answers: Sequence[Lesson], people: People, bundle: Bundle) -> Iterator[Lesson]:
    """One answer a person. The corpus's people either taught the model, or are to judge it.

    An input that was not retained is known again by its signals.
    """
    usable = [a for a in answers if a.numbers and a.scale == bundle.scale]
    names, seen = {loosely(r.name) for r in people.stored}, _signals_of_corpus(people, bundle) if usable else []
    for answer in usable:
        person = {loosely(answer.person)} if answer.person else set()
        if names.isdisjoint(person) and not _among(answer, seen):
            names |= person
            seen.append(_row(answer.signals))
            yield answer


def _among(answer: Lesson, rows: list[list[float]]) -> bool:
    return bool(rows and np.isclose(rows, _row(answer.signals), rtol=ROUNDING, atol=ROUNDING).all(1).any())


def _signals_of_corpus(people: People, bundle: Bundle) -> list[list[float]]:
    scorer, rows = load_scorer(bundle), []
    for interview in counted(people.interviews(), len(people.stored), "recalibration: looking for replays"):
        with suppress(InputError):
            if (prediction := scorer.predict(interview)).numbers:
                rows.append(_row(prediction.signals))
    return rows


def _row(signals: Signals) -> list[float]:
    return [signals[name] for name in sorted(signals)]


def _forecast(answer: Lesson) -> list[float]:
    numbers = answer.numbers
    return numbers.get("probabilities") or [1 - numbers["probability"], numbers["probability"]]


def _target(answer: Lesson, bundle: Bundle) -> int:
    """An index into its forecast."""
    return answer.label if bundle.model == "risk" else (answer.score or 0) - Scale.parse(bundle.scale).low
