"""Drift and interval coverage of the versions being served."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, select

from tenuto_core.ledger.outcomes import outcomes
from tenuto_core.ledger.tables import labels, predictions, served

DRIFT_WINDOW = 200  # answers
COVERAGE_WINDOW = 1_000  # labelled answers

Labelled = tuple[dict[str, list[int]], int]  # an answer's intervals, and the true score


@dataclass(frozen=True)
class Figures:
    model: str
    version: int
    answers: int  # that `drift` rests on
    drift: dict[str, float]  # by signal
    labelled: int  # answers that `coverage` rests on
    coverage: dict[str, float]  # by level


def drift(values: Sequence[float], reference: Sequence[float]) -> float:
    """Mean normal score of each value's rank in the reference: near 0 with no drift, near 1 a deviation higher."""
    ranks = (np.searchsorted(reference, values, "left") + np.searchsorted(reference, values, "right")) / 2
    return float(np.mean([NormalDist().inv_cdf((rank + 0.5) / (len(reference) + 1)) for rank in ranks]))


def live_figures(connection: Connection) -> list[Figures]:
    """With nothing to rest on, a figure is absent: it must not read as healthy."""
    figures = []
    for live in connection.execute(served.select().where(served.c.live).order_by(served.c.model)).all():
        theirs = and_(predictions.c.model == live.model, predictions.c.version == live.version, predictions.c.monitored)
        measured = predictions.c.signals[min(live.reference, default="")].as_float().is_not(None)
        newest = select(predictions.c.signals).where(theirs, measured).order_by(predictions.c.number.desc())
        signals = connection.scalars(newest.limit(DRIFT_WINDOW)).all()
        drifts = {name: drift([s[name] for s in signals], live.reference[name]) for name in live.reference if signals}
        pairs = _labelled(connection, theirs) if live.model == "severity" else []
        coverage = {
            level: float(np.mean([intervals[level][0] <= score <= intervals[level][1] for intervals, score in pairs]))
            for level in (pairs[0][0] if pairs else ())
        }
        figures.append(Figures(live.model, live.version, len(signals), drifts, len(pairs), coverage))
    return figures


def _labelled(connection: Connection, theirs: ColumnElement[bool]) -> list[Labelled]:
    """Recent answers' intervals, each with its score."""
    known = outcomes(connection, and_(theirs, predictions.c.status == "scored", labels.c.score.is_not(None)))
    recent = predictions.c.id.in_(list(known)[-COVERAGE_WINDOW:])
    rows = connection.execute(select(predictions.c.id, predictions.c.answer["intervals"]).where(recent))
    return [(intervals, known[name].score or 0) for name, intervals in rows]
