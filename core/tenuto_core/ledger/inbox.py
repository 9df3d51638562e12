"""What the monitor has yet to read. Entries are written with their answer or label, and deleted with their effect."""

import time
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, literal, select, union

from tenuto_core.ledger.outcomes import BY_ID, BY_PERSON
from tenuto_core.ledger.tables import inbox, labels, predictions


def post_answer(connection: Connection, prediction_id: str, may_have_label: bool) -> None:
    """When it comes to be monitored. A person's label may have come before it."""
    connection.execute(inbox.insert(), {"prediction_id": prediction_id, "labelled": False, "at": time.time()})
    if may_have_label:
        _post_labelled(connection, predictions.c.id == prediction_id)


def post_labels(connection: Connection, numbers: Sequence[int]) -> None:
    _post_labelled(connection, labels.c.number.in_(numbers))


def unread_since(connection: Connection) -> float | None:
    return connection.scalars(select(inbox.c.at).order_by(inbox.c.number).limit(1)).first()


def _post_labelled(connection: Connection, which: ColumnElement[bool]) -> None:
    entries = select(predictions.c.id, literal(True), literal(time.time())).where(which, predictions.c.monitored)
    matches = union(*(entries.join(labels, match) for match in (BY_ID, BY_PERSON)))
    connection.execute(inbox.insert().from_select(["prediction_id", "labelled", "at"], matches))
