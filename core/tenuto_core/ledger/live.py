"""Interviews in progress. They are kept here, and not in a replica, so that they outlive it."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, func, select

from tenuto_core.interview import Acoustics, Utterance
from tenuto_core.ledger.inbox import post_answer
from tenuto_core.ledger.tables import live, live_parts, predictions


class OvertakenError(Exception):
    """Another request changed the interview meanwhile. Read it again."""


@dataclass(frozen=True)
class Live:
    id: str
    expires_at: float
    versions: dict[str, int | None]
    request: dict[str, Any]  # the body that started it
    retain: bool
    updates: int = 0
    latest: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Said:
    """With speakers as they were named."""

    utterances: Sequence[Utterance]
    acoustics: Acoustics | None


def start(connection: Connection, interview: Live) -> None:
    connection.execute(live.insert(), vars(interview))


def find(connection: Connection, live_id: str) -> Live | None:
    row = connection.execute(live.select().where(live.c.id == live_id, live.c.expires_at > time.time())).first()
    return Live(**row._mapping) if row else None


def expired(connection: Connection) -> list[Live]:
    return [Live(**row._mapping) for row in connection.execute(live.select().where(live.c.expires_at <= time.time()))]


def count_live(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(live.c.expires_at > time.time())) or 0


def pinned_versions(connection: Connection, model: str) -> dict[str, int | None]:
    """By the id of each live interview."""
    return {name: versions.get(model) for name, versions in connection.execute(select(live.c.id, live.c.versions))}


def said_so_far(connection: Connection, interview: Live) -> Said:
    theirs = and_(live_parts.c.live_id == interview.id, live_parts.c.number < interview.updates)
    query = select(live_parts.c.utterances, live_parts.c.voice, live_parts.c.rows).where(theirs)
    parts, acoustics = connection.execute(query.order_by(live_parts.c.number)).all(), None
    if measured := [(voice, rows) for _, voice, rows in parts if voice]:
        channels, extractor = json.loads(measured[-1][0])
        values = np.frombuffer(bytearray().join(rows for _, rows in measured)).reshape(-1, len(channels))
        acoustics = Acoustics(tuple(channels), values, extractor)
    return Said([Utterance(*each) for said, _, _ in parts for each in json.loads(said)], acoustics)


def extend(connection: Connection, interview: Live, new: Said, latest: dict[str, str], expires_at: float) -> None:
    """Its rows must have the channels of those before, in their order."""
    _claim(connection, interview, latest=latest, expires_at=expires_at)
    connection.execute(predictions.update().where(predictions.c.id.in_(interview.latest.values())), {"trace": None})
    said = json.dumps([[u.text, u.speaker, u.start, u.end] for u in new.utterances], ensure_ascii=False)
    part: dict[str, Any] = {"live_id": interview.id, "number": interview.updates, "utterances": said}
    if voice := new.acoustics:
        part |= {"voice": json.dumps([voice.channels, voice.extractor]), "rows": voice.rows.astype(float).tobytes()}
    connection.execute(live_parts.insert(), part)


def end(connection: Connection, interview: Live) -> None:
    """Its words go. Only its last answers are monitored, or one interview would count as hundreds."""
    _claim(connection, interview)
    connection.execute(live_parts.delete().where(live_parts.c.live_id == interview.id))
    connection.execute(live.delete().where(live.c.id == interview.id))
    final = {"monitored": interview.request["monitored"], "retained": interview.id if interview.retain else None}
    connection.execute(predictions.update().where(predictions.c.id.in_(interview.latest.values())), final)
    for prediction_id in interview.latest.values() if final["monitored"] else ():
        post_answer(connection, prediction_id, may_have_label=True)


def _claim(connection: Connection, interview: Live, **values: Any) -> None:
    unchanged: ColumnElement[bool] = and_(live.c.id == interview.id, live.c.updates == interview.updates)
    if not connection.execute(live.update().where(unchanged), {"updates": interview.updates + 1, **values}).rowcount:
        raise OvertakenError
