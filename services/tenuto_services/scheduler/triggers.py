"""What is due. It follows from what the ledger holds now, so a trigger cannot be lost, queued or counted twice."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Literal, Self

from cronsim import CronSim
from sqlalchemy import Connection

from tenuto_core.ledger.lessons import NEW, fates_of, has_new, labelled_pairs
from tenuto_core.ledger.releases import champion_of, shadows_of
from tenuto_core.ledger.retrainings import Json, latest_failures, read_note
from tenuto_core.prediction import MODELS
from tenuto_core.settings import Settings
from tenuto_services.monitor.cusum import Alarm
from tenuto_services.monitor.health import live_health
from tenuto_services.scheduler.state import takes_traffic

LOCK = "retrain"
RETRY_HOURS = (1, 2, 4, 8, 24)  # after each failure in a row


@dataclass(frozen=True)
class Task:
    model: str
    action: Literal["train", "recalibrate", "gate"]
    trigger: Literal["manual", "alarm", "labels", "cron", "shadow"]
    alarms: Sequence[str] = ()  # that it answers
    since: float = 0  # when the first of them began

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

    answered: list[str] = field(default_factory=list)  # alarms that have had their run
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


def due(connection: Connection, settings: Settings, now: float, asked: bool = False) -> list[Task]:
    """At most one task a model. When `asked`, one new label is enough, and a failure is no reason to wait."""
    if not asked and now < retry_at(connection):
        return []
    tasks = (_task(connection, settings, model, now, asked) for model in MODELS)
    return [task for task in tasks if task]


def retry_at(connection: Connection) -> float:
    failures = latest_failures(connection, len(RETRY_HOURS))
    return (failures[0].ended_at or 0) + 3600 * RETRY_HOURS[len(failures) - 1] if failures else 0


def standing_alarms(connection: Connection, model: str) -> dict[str, Alarm]:
    """Those of the champion that nobody has acknowledged, by a name that does not change while they stand."""
    health = live_health(connection).get(model)
    if not health or health.version != champion_of(connection, model):
        return {}
    return {f"{health.version} {a.kind} {a.signal} {a.direction}": a for a in health.alarms if not a.acknowledged}


def _task(connection: Connection, settings: Settings, model: str, now: float, asked: bool) -> Task | None:
    rules, memory, fates = settings.retraining, Memory.of(connection, model), fates_of(connection, model)
    alarms = standing_alarms(connection, model) if rules.on_alarm else {}
    unanswered = [alarm for name, alarm in alarms.items() if name not in memory.answered]
    recalibrates = rules.recalibrate and all(alarm.kind == "calibration" for alarm in alarms.values())

    if fates[NEW] and takes_traffic(settings, model):
        # Labels from before a shift teach nothing about it, and must not use up its one run.
        starts = [alarm.began if alarm.kind == "drift" else 0 for alarm in unanswered]
        ripe = bool(starts) and has_new(connection, model, rules.min_labels, min(starts), now)
        answers = list(alarms) if ripe else []
        if asked:
            return Task(model, "train", "manual", answers)
        if rules.new_labels and fates[NEW] >= rules.new_labels:
            return Task(model, "train", "labels", answers)
        if rules.cron and has_new(connection, model, 1, 0, _last_time(rules.cron, now)):
            return Task(model, "train", "cron", answers)
        if ripe and not recalibrates:
            return Task(model, "train", "alarm", answers)
    if unanswered and recalibrates and fates.total() >= max(rules.min_labels, memory.labels_needed):
        return Task(model, "recalibrate", "alarm", list(alarms), min(alarm.began for alarm in alarms.values()))
    if (trial := memory.trial) and labelled_pairs(connection, model, trial.version, trial.after) >= trial.pairs_needed:
        return Task(model, "gate", "shadow")
    return None


def _last_time(cron: str, now: float) -> float:
    time = next(CronSim(cron, datetime.fromtimestamp(now, UTC), reverse=True), None)
    return time.timestamp() if time else 0
