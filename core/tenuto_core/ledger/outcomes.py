"""Which label belongs to which answer."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from tenuto_core.ledger.tables import labels, predictions, served

LABEL_REACH_DAYS = 14  # the PHQ asks about the last two weeks
# By the calendar, since most labels have a date and no time.
MEASURED_DAY = func.floor(func.coalesce(labels.c.measured_at, 0) / 86_400)  # in SQLite, `floor` fails on NULL
DAYS_APART = func.abs(MEASURED_DAY - func.floor(predictions.c.interviewed_at / 86_400))
NEAREST_LAST = DAYS_APART.desc(), func.abs(labels.c.measured_at - predictions.c.interviewed_at).desc(), labels.c.number
BY_ID = labels.c.prediction_id == predictions.c.id
BY_PERSON = and_(labels.c.person == predictions.c.person, DAYS_APART <= LABEL_REACH_DAYS)
ITS_VERSION = and_(served.c.model == predictions.c.model, served.c.version == predictions.c.version)
ON_ITS_SCALE = labels.c.scale == select(served.c.scale).where(ITS_VERSION).scalar_subquery()
USABLE = or_(predictions.c.model != "severity", and_(labels.c.score.is_not(None), ON_ITS_SCALE))


@dataclass(frozen=True)
class Outcome:
    score: int | None
    label: int
    scale: str  # of the score
    number: int  # of the label
    first_at: float  # when the answer first had any label


def outcomes(connection: Connection, among: ColumnElement[bool]) -> dict[str, Outcome]:
    """By prediction id, oldest answer first: the latest label given with that id, or else the person's nearest.

    `severity` takes only a score on its version's scale. `among` chooses by `predictions` or `labels`.
    """
    found: dict[int, tuple[str, Outcome]] = {}
    for match, best_last in ((BY_PERSON, NEAREST_LAST), (BY_ID, (labels.c.number,))):
        query = select(*predictions.c["number", "id"], *labels.c["at", "score", "label", "scale", "number"])
        for number, name, at, score, label, scale, its in connection.execute(
            query.join(labels, match).where(among, USABLE).order_by(*best_last)
        ):
            first_at = min(at, found[number][1].first_at) if number in found else at
            found[number] = name, Outcome(score, label, scale, its, first_at)
    return dict(found[number] for number in sorted(found))
