"""Recording outcomes. Nothing is overwritten: readers take the latest, so a repeated or corrected label counts once."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, exists, select

from tenuto_core.errors import InputError
from tenuto_core.ledger.inbox import post_labels
from tenuto_core.ledger.outcomes import BY_PERSON, ITS_VERSION
from tenuto_core.ledger.tables import labels, predictions, served
from tenuto_core.scale import Scale

ANSWERED = (
    select(served.c.scale, predictions.c.person)
    .join(predictions, ITS_VERSION)
    .where(predictions.c.id == bindparam("id"))
)


@dataclass(frozen=True)
class Label:
    """An outcome, for one prediction or for a person at a time."""

    score: int | None = None
    label: int | None = None
    prediction_id: str | None = None
    person: str | None = None
    measured_at: float | None = None
    scale: str | None = None  # once it is checked


def add_label(connection: Connection, label: Label, workspace_scale: Scale) -> None:
    add_labels(connection, [checked_label(connection, label, workspace_scale)])


def checked_label(connection: Connection, label: Label, workspace_scale: Scale) -> Label:
    """With its scale, which is that of the answer that it names, and the label that its score implies."""
    scale = workspace_scale
    if label.prediction_id is not None:
        if (answered := connection.execute(ANSWERED, {"id": label.prediction_id}).first()) is None:
            raise InputError("prediction_id: no answer has this id")
        if label.person and answered.person not in (None, label.person):
            raise InputError("person: the answer with this `prediction_id` was about someone else")
        scale = Scale.parse(answered.scale)
    if label.score is None:
        return replace(label, scale=scale.name)
    if not scale.holds(label.score):
        raise InputError(f"score: must be from {scale.low} to {scale.high}")
    if label.label not in (None, positive := int(label.score >= scale.cutoff)):
        raise InputError(f"label: contradicts the score, whose cutoff is {scale.cutoff}")
    return replace(label, label=positive, scale=scale.name)


def add_labels(connection: Connection, checked: Sequence[Label]) -> None:
    rows = [{"at": time.time(), **vars(label)} for label in checked]
    post_labels(connection, connection.scalars(labels.insert().returning(labels.c.number), rows).all())


def standing_labels(connection: Connection, like: Sequence[Label]) -> set[Label]:
    """The latest that was recorded for each of these ids, and for each of these people at each time."""
    latest = {}
    for column in ("prediction_id", "person"):
        named = labels.c[column].in_({getattr(label, column) for label in like} - {None})
        query = select(*labels.c[*Label.__annotations__]).where(named).order_by(labels.c.number)
        for label in (Label(*row) for row in connection.execute(query)):
            if (column == "person") == (label.prediction_id is None):
                latest[subject(label)] = label
    return set(latest.values())


def subject(label: Label) -> object:
    """A later label with the same one corrects it."""
    return label.prediction_id or (label.person, label.measured_at)


def unmatched(connection: Connection, recorded: Sequence[Label]) -> set[object]:
    """The subjects, of these people's, with no answer in reach."""
    theirs = labels.c.person.in_({label.person for label in recorded if label.prediction_id is None})
    query = select(labels.c.person, labels.c.measured_at).where(theirs, ~exists().where(BY_PERSON))
    return set(map(tuple, connection.execute(query)))
