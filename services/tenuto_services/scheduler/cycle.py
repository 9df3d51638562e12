"""One run: a new version of the corpus, a challenger, its shadow and the gate.

Nothing is marked as done until it is, and each step can be made twice. So a run that is killed is simply made again.
"""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Engine

from tenuto_core.errors import BusyError, CannotTrainError, TenutoError
from tenuto_core.ledger import lessons, open_ledger, retrainings, turn
from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.lessons import NEW, TRAINED, Lesson
from tenuto_core.ledger.releases import set_shadow
from tenuto_core.ledger.retrainings import FAILED, INTERRUPTED, NOTHING, Json
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_services.monitor.reading import catch_up
from tenuto_services.scheduler.relay import hand_on, relayed
from tenuto_services.scheduler.state import count_labels, described
from tenuto_services.scheduler.triggers import LOCK, Memory, Task, Trial, due, recalibration
from tenuto_training.release.promotion import gate_unattended
from tenuto_training.release.shadow import shadow
from tenuto_training.release.state import Release

MAX_ATTEMPTS = 3
MAX_LOOKS = 6  # of the gate at one challenger. Each is one more chance for a worse one to pass
MORE_LABELS = 10  # before a recalibration that had too few is tried again


def retrain(workspace: Workspace, asked: bool = True, recalibrate: str | None = None) -> Json | None:
    """Do what is due, or only recalibrate this model. Gives the run, or None if there was nothing to do."""
    ledger = open_ledger(workspace)
    with turn(workspace, LOCK, "a retraining is already running in this workspace: see `tenuto status`", wait=2):
        if asked:  # the services have done so otherwise, and requests would wait for a process that is starved
            catch_up(workspace, ledger)
            count_labels(workspace, ledger)
        with ledger.begin() as connection:
            tasks = due(connection, workspace.settings, time.time(), asked)
            if recalibrate:
                tasks = [recalibration(connection, recalibrate, time.time(), asked)]
            killed = retrainings.unfinished_run(connection)
            if killed and not (tasks and (asked or killed.attempts < MAX_ATTEMPTS)):
                cause = f"it was killed {MAX_ATTEMPTS} times, perhaps for lack of memory"
                end = {"outcome": FAILED, "cause": cause} if tasks else {"outcome": INTERRUPTED}
                return described(retrainings.end_run(connection, killed.number, [s | end for s in killed.steps]))
            if not tasks and not (asked and retrainings.latest_failures(connection)):  # an empty run ends the alert
                return None
            number = retrainings.begin_run(connection, [task.step for task in tasks])
        steps = [task.step | {"outcome": INTERRUPTED} for task in tasks]
        try:
            for step, task in zip(steps, tasks, strict=True):
                step |= Work(workspace, ledger, task, number).attempt()
        finally:
            with ledger.begin() as connection:
                run = retrainings.end_run(connection, number, steps)
        return described(run)


@dataclass(frozen=True)
class Work:
    workspace: Workspace
    ledger: Engine
    task: Task
    run: int

    def attempt(self) -> Json:
        """One model's failure does not hold back the other."""
        progress("run {}: {action} {model} ({trigger})".format(self.run, **self.task.step))
        try:
            with relayed(self.workspace):
                return {"train": self._train, "recalibrate": self._recalibrate, "gate": self._gate}[self.task.action]()
        except (TenutoError, OSError) as error:
            return {
                "outcome": INTERRUPTED if isinstance(error, BusyError) else FAILED,
                "cause": " ".join(str(error).split()),
            }
        except Exception as error:
            with (log := self.workspace.private("scheduler.log")).open("a") as file:
                traceback.print_exc(file=file)
            return {"outcome": FAILED, "cause": f"{type(error).__name__}: see {log}"}

    def _train(self) -> Json:
        from tenuto_services.scheduler.gathering import gather
        from tenuto_training.pipeline import train

        with self.ledger.connect() as connection:
            new = lessons.new_lessons(connection, self.task.model)
        lessons.settle(self.workspace, self.ledger, fates := gather(self.workspace, new))
        taken = [lesson for lesson, fate in fates if fate == NEW]
        shifted = sum(lesson.interviewed_at >= self.task.since for lesson in taken)
        answers = self.task.answers if shifted >= self.workspace.settings.retraining.min_labels else {}
        if not (answers if self.task.trigger == "alarm" else taken):
            return {"outcome": NOTHING, "cause": f"{len(taken)} of {len(new)} new labels can be trained on"}
        [trained] = train(self.workspace, [self.task.model])
        hand_on(self.workspace)  # before the lessons count as trained on
        release = Release.open(self.workspace, self.task.model)
        return {"labels": len(taken)} | self._release(release, trained["version"], answers, taken)

    def _recalibrate(self) -> Json:
        from tenuto_training.release.recalibrated import recalibrate

        release = Release.open(self.workspace, self.task.model)
        try:
            version = recalibrate(release, self.task.since)
        except CannotTrainError as error:
            with self.ledger.connect() as connection:
                labelled = lessons.fates_of(connection, self.task.model).total()
            self._remember(replace(self._memory(), labels_needed=labelled + MORE_LABELS))
            return {"outcome": NOTHING, "cause": str(error)}
        return self._release(release, version, self.task.answers)

    def _release(self, release: Release, version: int, answers: dict[str, float], taken: Sequence[Lesson] = ()) -> Json:
        """A version that has served or been gated before is not new, and gets no second trial from here."""
        memory, model = self._memory(), self.task.model
        memory = replace(memory, answered=memory.answered | answers)
        if release.has_served(version) or any(run["version"] == version for run in gates_of(self.ledger, model)):
            self._remember(memory, taken)
            return {"version": version, "outcome": NOTHING, "cause": f"the result is version {version} again"}
        if not release.champion:
            self._remember(memory, taken)
            return {"version": version, "outcome": "registered", "cause": "there is no champion to compare it with"}
        with self.ledger.connect() as connection:
            trial = Trial(version, release.champion, lessons.last_answer(connection))
        shadow(self.workspace, model, version)
        self._remember(replace(memory, trial=trial), taken)
        return {"version": version} | self._gate()

    def _gate(self) -> Json:
        release, memory, model = Release.open(self.workspace, self.task.model), self._memory(), self.task.model
        if not (trial := memory.trial):
            return {"outcome": "registered", "cause": "someone moved the champion or the shadow meanwhile"}
        with self.ledger.connect() as connection:
            pairs = lessons.labelled_pairs(connection, model, trial.version, trial.after)
        trial = replace(trial, looks=trial.looks + 1)
        try:
            result = gate_unattended(release, trial.version, f"retraining run {self.run} ({self.task.trigger})")
        except Exception:  # it uses up a look, or a version that cannot be judged would hold back every later one
            self._remember(replace(memory, trial=trial if trial.looks < MAX_LOOKS else None))
            raise
        needed = max(2 * pairs, pairs + self.workspace.settings.gate.min_people)
        again = result["outcome"] == "inconclusive" and trial.looks < MAX_LOOKS
        if result["outcome"] == "rejected" and self._memory().trial:
            set_shadow(self.ledger, model, None)
        trial = replace(trial, pairs_needed=needed)
        self._remember(replace(memory, trial=trial if again else None))
        return {"version": trial.version, "look": trial.looks, "next_look": needed if again else None} | result

    def _memory(self) -> Memory:
        with self.ledger.connect() as connection:
            return Memory.of(connection, self.task.model)

    def _remember(self, memory: Memory, trained: Sequence[Lesson] = ()) -> None:
        fates = [(lesson, TRAINED) for lesson in trained]
        lessons.settle(self.workspace, self.ledger, fates, **{self.task.model: memory.note})
