"""Which label belongs to which answer."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, func, select

from tenuto_core.ledger.tables import labels, predictions

LABEL_REACH_SECONDS = 14 * 86_400  # the PHQ asks about the last two weeks


@dataclass(frozen=True)
class Outcome:
    score: int | None
    label: int | None


def outcomes(connection: Connection, among: ColumnElement[bool]) -> dict[str, Outcome]:
    """By prediction id, oldest answer first: the latest label given with that id, or else the person's nearest.

    `among` may choose by the columns of `predictions` and of `labels`.
    """
    apart = func.abs(labels.c.measured_at - predictions.c.interviewed_at)
    by_person = and_(
        labels.c.prediction_id.is_(None), labels.c.person == predictions.c.person, apart <= LABEL_REACH_SECONDS
    )
    best_last = (
        (by_person, (apart.desc(), labels.c.number)),
        (labels.c.prediction_id == predictions.c.id, (labels.c.number,)),
    )
    found: dict[int, tuple[str, Outcome]] = {}
    for match, order in best_last:
        query = select(predictions.c.number, predictions.c.id, labels.c.score, labels.c.label).join(labels, match)
        rows = connection.execute(query.where(among).order_by(*order))
        found |= {number: (name, Outcome(score, label)) for number, name, score, label in rows}
    return dict(found[number] for number in sorted(found))
