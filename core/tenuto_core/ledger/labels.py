"""Recording outcomes. Nothing is overwritten: readers take the latest, so a repeated or corrected label counts once."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, select

from tenuto_core.errors import InputError
from tenuto_core.ledger.counts import count
from tenuto_core.ledger.inbox import post_labels
from tenuto_core.ledger.outcomes import BY_PERSON, ITS_VERSION
from tenuto_core.ledger.tables import labels, predictions, served
from tenuto_core.scale import Scale

ANSWERED = (
    select(served.c.scale, predictions.c.person)
    .join(predictions, ITS_VERSION)
    .where(predictions.c.id == bindparam("id"))
)
LATEST = select(*labels.c["score", "label", "prediction_id", "person", "measured_at", "scale"])
LATEST = LATEST.order_by(labels.c.number.desc()).limit(1)
LATEST_BY_ID = LATEST.filter_by(prediction_id=bindparam("prediction_id"))
LATEST_BY_PERSON = LATEST.filter_by(person=bindparam("person"), measured_at=bindparam("measured_at"))
WITH_IDS = select(*labels.c["person", "measured_at", "prediction_id"]).where(labels.c.prediction_id.is_not(None))


@dataclass(frozen=True)
class Label:
    """An outcome, for one prediction or for a person at a time."""

    score: int | None = None
    label: int | None = None
    prediction_id: str | None = None
    person: str | None = None
    measured_at: float | None = None
    scale: str | None = None  # once it is checked

    @property
    def subject(self) -> object:
        """A later label with the same one corrects it."""
        return self.prediction_id or (self.person, self.measured_at)


def add_label(connection: Connection, label: Label, workspace_scale: Scale) -> None:
    add_labels(connection, [checked_label(connection, label, workspace_scale)])


def checked_label(connection: Connection, label: Label, workspace_scale: Scale) -> Label:
    """With its scale, the label that its score implies, and what it leaves unsaid of the one that it corrects."""
    scale = workspace_scale
    if label.prediction_id is not None:
        if (answered := connection.execute(ANSWERED, {"id": label.prediction_id}).first()) is None:
            raise InputError("prediction_id: no answer has this id")
        if label.person and answered.person not in (None, label.person):
            raise InputError("person: the answer with this `prediction_id` was about someone else")
        scale = Scale.parse(answered.scale)
    earlier = standing_label(connection, label) or Label()
    if label.measured_at is None and earlier.measured_at is not None:
        label = replace(label, person=label.person or earlier.person, measured_at=earlier.measured_at)
    if label.score is None and earlier.score is not None:
        if label.label != earlier.label:
            raise InputError("label: contradicts the score that is recorded, so give the right score")
        return replace(label, score=earlier.score, scale=earlier.scale)
    if label.score is None:
        return replace(label, scale=scale.name)
    if not scale.holds(label.score):
        raise InputError(f"score: must be from {scale.low} to {scale.high}")
    if label.label not in (None, positive := int(label.score >= scale.cutoff)):
        raise InputError(f"label: contradicts the score, whose cutoff is {scale.cutoff}")
    return replace(label, label=positive, scale=scale.name)


def add_labels(connection: Connection, checked: Sequence[Label]) -> None:
    """One by person and time also corrects those that were given with them and an id."""
    people = labels.c.person.in_({label.person for label in checked if label.prediction_id is None})
    named = defaultdict[object, set[str]](set)
    for person, at, name in connection.execute(WITH_IDS.where(people)):
        named[person, at].add(name)
    copies = [replace(label, prediction_id=name) for label in checked for name in sorted(named[label.subject])]
    rows = [{"at": time.time(), **vars(label)} for label in (*copies, *checked)]
    post_labels(connection, connection.scalars(labels.insert().returning(labels.c.number), rows).all())
    count(connection, "label", "", 0, "received", len(checked))


def standing_label(connection: Connection, like: Label) -> Label | None:
    """The latest with this one's subject."""
    row = connection.execute(LATEST_BY_ID if like.prediction_id else LATEST_BY_PERSON, vars(like)).first()
    return replace(Label(*row), prediction_id=like.prediction_id) if row else None


def matched(connection: Connection, recorded: Sequence[Label]) -> set[object]:
    """The subjects, of these, that have a monitored answer."""
    by_id = select(predictions.c.id).where(predictions.c.id.in_({label.prediction_id for label in recorded}))
    by_person = select(labels.c.person, labels.c.measured_at).join(predictions, BY_PERSON)
    by_person = by_person.where(labels.c.person.in_({label.person for label in recorded}), predictions.c.monitored)
    return {*connection.scalars(by_id.where(predictions.c.monitored)), *map(tuple, connection.execute(by_person))}
