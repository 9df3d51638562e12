"""What the monitor has found, as `status`, `/metrics` and the scheduler read it. Reading it computes nothing."""

import time
from dataclasses import asdict, dataclass, field
from math import sqrt
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, and_, select

from tenuto_core.ledger.counts import last_beat
from tenuto_core.ledger.inbox import unread_since
from tenuto_core.ledger.tables import served, watches
from tenuto_services.monitor.calibration import Group
from tenuto_services.monitor.cusum import Alarm, Kind

SILENT_SECONDS = 60  # with no heartbeat, after which a service is taken to be down

Json = dict[str, Any]
State = Literal["alarm", "acknowledged", "not_enough_data", "quiet"]
Predicted = Literal["positive", "negative", "abstained"]


@dataclass(frozen=True)
class Findings:
    """Of drift, or of calibration."""

    count: int = 0  # of the answers behind the figures
    enough_until: float = 0  # after which too few of them are recent
    alarms: list[Alarm] = field(default_factory=list)
    evidence: dict[str, float] = field(default_factory=dict)  # by test

    @property
    def state(self) -> State:
        if self.alarms:
            return "acknowledged" if all(alarm.acknowledged for alarm in self.alarms) else "alarm"
        return "quiet" if time.time() < self.enough_until else "not_enough_data"


@dataclass
class Returns:
    """How many answers of each kind there have been, and how many of those have a label."""

    answers: dict[Predicted, int] = field(default_factory=dict)
    labelled: dict[Predicted, int] = field(default_factory=dict)
    delay: dict[str, float] = field(default_factory=dict)  # seconds from interview to label, by quantile

    @property
    def depends_on_prediction(self) -> bool:
        """Whether positive and negative answers get labels at different rates, by Agresti and Caffo's test at 1%."""
        kinds: tuple[Predicted, ...] = ("positive", "negative")
        if not all(map(self.answers.get, kinds)):
            return False
        (p, m), (q, n) = (((self.labelled.get(k, 0) + 1) / (self.answers[k] + 2), self.answers[k] + 2) for k in kinds)
        return abs(p - q) > 2.576 * sqrt(p * (1 - p) / m + q * (1 - q) / n)


@dataclass(frozen=True)
class Health:
    version: int
    drift: Findings = field(default_factory=Findings)
    scores: dict[str, float] = field(default_factory=dict)  # of drift, by signal
    rebaselining: bool = False
    calibration: Findings = field(default_factory=Findings)
    groups: list[Group] = field(default_factory=list)
    returns: Returns = field(default_factory=Returns)

    @property
    def kinds(self) -> dict[Kind, Findings]:
        return {"drift": self.drift, "calibration": self.calibration}

    @property
    def alarms(self) -> list[Alarm]:
        return self.drift.alarms + self.calibration.alarms

    def described(self) -> Json:
        """As `status` gives it."""
        drift, calibration = (
            {"state": each.state, "alarms": [alarm.described() for alarm in each.alarms]}
            for each in self.kinds.values()
        )
        return {
            "version": self.version,
            "drift": drift | {"answers": self.drift.count, "scores": self.scores, "rebaselining": self.rebaselining},
            "calibration": calibration | {"labels": self.calibration.count, "groups": list(map(asdict, self.groups))},
            "labels": asdict(self.returns) | {"depends_on_prediction": self.returns.depends_on_prediction},
        }


HEALTH = TypeAdapter(Health)


def is_silent(connection: Connection, service: str) -> bool:
    return time.time() > last_beat(connection, service) + SILENT_SECONDS


def lag(connection: Connection) -> float:
    """The age, in seconds, of the oldest answer or label that is yet to be read."""
    return time.time() - since if (since := unread_since(connection)) else 0


def is_behind(connection: Connection) -> bool:
    return lag(connection) > SILENT_SECONDS


def live_health(connection: Connection) -> dict[str, Health]:
    """Of each model's version that is being served."""
    same = and_(watches.c.model == served.c.model, watches.c.version == served.c.version)
    query = select(served.c.model, served.c.version, watches.c.health).outerjoin(watches, same).where(served.c.live)
    rows = connection.execute(query.order_by(served.c.model.desc()))
    return {model: HEALTH.validate_python(health or {"version": version}) for model, version, health in rows}
