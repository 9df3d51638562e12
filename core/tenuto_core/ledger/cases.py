"""The review queue: which answers are put to a person, and what that person made of each."""

import random
import time
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, func, select

from tenuto_core.ledger.outcomes import ITS_VERSION
from tenuto_core.ledger.tables import cases, predictions, reviews, served, views
from tenuto_core.prediction import chance_of_positive, is_positive
from tenuto_core.settings import ReviewSettings

Reason = Literal["above_cutoff", "uncertain", "abstained", "sample"]
Verdict = Literal["agree", "override", "score"]
Answer = Row[*tuple[Any, ...]]
ONE_INTERVIEW_SECONDS = 3_600
VIEWS_SHOWN = 20
SUMMARY = (*predictions.c["number", "id", "model", "version", "person", "interviewed_at"], *cases.c["reason", "open"])
WHOLE = (
    select(*SUMMARY, *predictions.c["status", "answer", "trace", "attributes", "retained"], served.c.scale)
    .select_from(predictions)
    .join(served, ITS_VERSION)
    .outerjoin(cases)
)


def reason_to_review(answer: Answer, settings: ReviewSettings) -> Reason | None:
    """Sure negatives are sampled, since that is where the worst misses hide. The draw is seeded by the id."""
    if answer.status != "scored":
        return "abstained"
    if is_positive(answer.answer):
        return "above_cutoff"
    if chance_of_positive(answer.answer) >= settings.uncertain:
        return "uncertain"
    return "sample" if random.Random(f"review {answer.id}").random() < settings.sample else None


def add_cases(connection: Connection, answers: Iterable[Answer], settings: ReviewSettings) -> None:
    reasons = {answer.number: reason_to_review(answer, settings) for answer in answers}
    if rows := [{"number": number, "reason": reason, "open": True} for number, reason in reasons.items() if reason]:
        connection.execute(cases.insert(), rows)


def count_open(connection: Connection) -> dict[str, int]:
    """By reason."""
    return dict(connection.execute(select(cases.c.reason, func.count()).filter_by(open=True).group_by("reason")).all())


def list_cases(connection: Connection, open: bool, reason: Reason | None, before: int, most: int) -> Sequence[Answer]:
    """Newest first."""
    query = select(*SUMMARY).select_from(cases).join(predictions).where(cases.c.open == open, cases.c.number < before)
    query = query.where(cases.c.reason == reason) if reason else query
    return connection.execute(query.order_by(cases.c.number.desc()).limit(most)).all()


def find_case(connection: Connection, prediction_id: str) -> Answer | None:
    return connection.execute(WHOLE.where(predictions.c.id == prediction_id, cases.c.reason.is_not(None))).first()


def companion(connection: Connection, case: Answer) -> Answer | None:
    """The other model's answer on this interview, unless it might be of another patient or another interview."""
    if case.person is None:
        return None
    near = func.abs(predictions.c.interviewed_at - case.interviewed_at) <= ONE_INTERVIEW_SECONDS
    theirs = WHOLE.where(predictions.c.person == case.person, predictions.c.monitored, near)
    others = connection.execute(theirs.where(predictions.c.id != case.id).limit(2)).all()
    return others[0] if len(others) == 1 and others[0].model != case.model else None


def add_review(connection: Connection, case: Answer, by: str, verdict: Verdict, value: int | None, note: str) -> None:
    row = {"at": time.time(), "prediction_id": case.id, "by": by, "verdict": verdict, "value": value, "note": note}
    connection.execute(reviews.insert(), row)
    connection.execute(cases.update().filter_by(number=case.number).values(open=False))


def reviews_of(connection: Connection, prediction_id: str) -> Sequence[Answer]:
    query = select(*reviews.c["at", "by", "verdict", "value", "note"]).filter_by(prediction_id=prediction_id)
    return connection.execute(query.order_by(reviews.c.number)).all()


def latest_reviews(connection: Connection, most: int) -> Sequence[Answer]:
    query = WHOLE.add_columns(*reviews.c["at", "by", "verdict", "value", "note"])
    query = query.join(reviews, reviews.c.prediction_id == predictions.c.id)
    return connection.execute(query.order_by(reviews.c.number.desc()).limit(most)).all()


def add_views(connection: Connection, prediction_ids: Iterable[str], by: str) -> None:
    if rows := [{"at": time.time(), "prediction_id": name, "by": by} for name in prediction_ids]:
        connection.execute(views.insert(), rows)


def has_viewed(connection: Connection, prediction_id: str, by: str) -> bool:
    return connection.execute(views.select().filter_by(prediction_id=prediction_id, by=by).limit(1)).first() is not None


def views_of(connection: Connection, prediction_id: str) -> Sequence[Answer]:
    """The latest, newest first."""
    query = select(*views.c["at", "by"]).filter_by(prediction_id=prediction_id)
    return connection.execute(query.order_by(views.c.number.desc()).limit(VIEWS_SHOWN)).all()
