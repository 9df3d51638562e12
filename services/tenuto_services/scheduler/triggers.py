"""What is due. It follows from what the ledger holds now, so a trigger cannot be lost, queued or counted twice."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Literal, Self

from cronsim import CronSim
from sqlalchemy import Connection

from tenuto_core.ledger.lessons import NEW, fates_of, has_new, labelled_pairs
from tenuto_core.ledger.notes import read_note
from tenuto_core.ledger.releases import champion_of, shadows_of
from tenuto_core.ledger.retrainings import Json, latest_failures
from tenuto_core.prediction import MODELS
from tenuto_core.settings import Settings
from tenuto_services.monitor.cusum import Alarm, Kind
from tenuto_services.monitor.health import live_health
from tenuto_services.scheduler.state import takes_traffic

LOCK = "retrain"
RETRY_HOURS = (1, 2, 4, 8, 24)  # after each failure in a row


@dataclass(frozen=True)
class Task:
    model: str
    action: Literal["train", "recalibrate", "gate"]
    trigger: Literal["manual", "alarm", "labels", "cron", "shadow"]
    answers: dict[str, float] = field(default_factory=dict)  # what it adds to `Memory.answered`
    since: float = 0  # when the shift that it is to learn began

    @property
    def step(self) -> Json:
        return {"model": self.model, "action": self.action, "trigger": self.trigger}


@dataclass(frozen=True)
class Trial:
    """A challenger that the scheduler made, and that awaits a verdict."""

    version: int
    champion: int
    after: int  # the number of the last answer before it began to shadow
    looks: int = 0
    pairs_needed: int = 0  # labelled ones, for the next look


@dataclass(frozen=True)
class Memory:
    """Of one model."""

    answered: dict[str, float] = field(default_factory=dict)  # by version and kind: alarms begun by then had their run
    trial: Trial | None = None
    labels_needed: int = 0  # before a recalibration that had too few is tried again

    @classmethod
    def of(cls, connection: Connection, model: str) -> Self:
        """A trial is over once someone has moved the champion or the shadow."""
        note = read_note(connection, model)
        trial, rivals = note.pop("trial", None), (shadows_of(connection).get(model), champion_of(connection, model))
        return cls(**note, trial=Trial(**trial) if trial and (trial["version"], trial["champion"]) == rivals else None)

    @property
    def note(self) -> Json:
        return asdict(self)


@dataclass(frozen=True)
class Alarms:
    """One shift raises several, one after another. So a run answers all of a kind that began before it."""

    version: int | None
    each: list[Alarm]

    @classmethod
    def standing(cls, connection: Connection, model: str) -> Alarms:
        """Those of the champion that nobody has acknowledged."""
        health, champion = live_health(connection).get(model), champion_of(connection, model)
        raised = health.alarms if health and health.version == champion else []
        return cls(champion, [alarm for alarm in raised if not alarm.acknowledged])

    @property
    def began(self) -> float:
        return min((alarm.began for alarm in self.each), default=0)

    def only(self, kind: Kind) -> Alarms:
        return Alarms(self.version, [alarm for alarm in self.each if alarm.kind == kind])

    def unanswered(self, memory: Memory) -> Alarms:
        return Alarms(self.version, [a for a in self.each if a.began > memory.answered.get(self._name(a), 0)])

    def answers(self, now: float) -> dict[str, float]:
        """An interview may be dated in the future."""
        return {self._name(a): max(now, a.began) for a in sorted(self.each, key=lambda alarm: alarm.began)}

    def _name(self, alarm: Alarm) -> str:
        return f"{self.version} {alarm.kind}"


def due(connection: Connection, settings: Settings, now: float, asked: bool = False) -> list[Task]:
    """At most one task a model. When `asked`, one new label is enough, and a failure is no reason to wait."""
    if not asked and now < retry_at(connection):
        return []
    tasks = (_task(connection, settings, model, now, asked) for model in MODELS)
    return [task for task in tasks if task]


def retry_at(connection: Connection) -> float:
    failures = latest_failures(connection, len(RETRY_HOURS))
    return (failures[0].ended_at or 0) + 3600 * RETRY_HOURS[len(failures) - 1] if failures else 0


def recalibration(connection: Connection, model: str, now: float, asked: bool) -> Task:
    alarms = Alarms.standing(connection, model).only("calibration")
    return Task(model, "recalibrate", "manual" if asked else "alarm", alarms.answers(now), alarms.began)


def _task(connection: Connection, settings: Settings, model: str, now: float, asked: bool) -> Task | None:
    rules, memory, fates = settings.retraining, Memory.of(connection, model), fates_of(connection, model)
    alarms, trial = Alarms.standing(connection, model), memory.trial
    unanswered = alarms.unanswered(memory)
    alarmed, recalibrates = rules.on_alarm and unanswered.each, rules.recalibrate and not alarms.only("drift").each
    teaches = fates[NEW] and takes_traffic(settings, model)
    # Labels from before a shift teach nothing about it, and must not use up its one run.
    since = unanswered.only("drift").began
    ripe = teaches and alarmed and has_new(connection, model, rules.min_labels, since)
    train = partial(Task, model, "train", answers=alarms.answers(now) if ripe else {}, since=since)

    if teaches and asked:
        return train("manual")
    if trial and labelled_pairs(connection, model, trial.version, trial.after) >= trial.pairs_needed:
        return Task(model, "gate", "shadow")  # before a new challenger takes its place, and its evidence is lost
    if teaches and rules.new_labels and fates[NEW] >= rules.new_labels:
        return train("labels")
    if teaches and rules.cron and has_new(connection, model, 1, labelled_by=_last_time(rules.cron, now)):
        return train("cron")
    if ripe and not recalibrates:
        return train("alarm")
    if alarmed and recalibrates and fates.total() >= max(rules.min_labels, memory.labels_needed):
        return recalibration(connection, model, now, asked=False)
    return None


def _last_time(cron: str, now: float) -> float:
    time = next(CronSim(cron, datetime.fromtimestamp(now, UTC), reverse=True), None)
    return time.timestamp() if time else 0
