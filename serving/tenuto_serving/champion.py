"""The versions that one replica holds: the champion, and those that live interviews began on."""

import threading
import time

from tenuto_core.errors import NotReadyError, OutageError, TenutoError
from tenuto_core.interview import Interview
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.live import pinned_versions
from tenuto_core.ledger.releases import champion_of
from tenuto_core.ledger.traffic import record_not_serving, record_serving, serving_now
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_serving.endpoint import Pin
from tenuto_serving.logs import log_event, log_failure
from tenuto_training.release.copies import kept_bundle
from tenuto_training.scoring import Memo, Scorer, load_scorer

POLL_SECONDS = 0.5
RETRY_SECONDS = 30
MAX_MEMOS = 200  # a live interview without one is scored from its start


class Loaded:
    """A model's versions, each checked and warmed when it is first asked for."""

    def __init__(self, workspace: Workspace, model: str) -> None:
        self._workspace, self._model = workspace, model
        self._scorers: dict[int, Scorer] = {}
        self._refused: dict[int, tuple[float, str]] = {}  # until when, and why
        self._loading = threading.Lock()

    def get(self, version: int) -> Scorer:
        if scorer := self._scorers.get(version):
            return scorer
        with self._loading:
            return self._scorers.get(version) or self._load(version)

    def keep_only(self, versions: set[int | None]) -> None:
        with self._loading:
            self._scorers = {version: scorer for version, scorer in self._scorers.items() if version in versions}

    def _load(self, version: int) -> Scorer:
        until, cause = self._refused.get(version, (0, ""))
        if time.monotonic() > until:
            try:
                self._scorers[version] = load_scorer(kept_bundle(self._workspace, self._model, version))
                return self._scorers[version]
            except Exception as error:
                told = isinstance(error, TenutoError) and not isinstance(error, OutageError)
                cause = str(error) if told else "the server's log has the cause"
                log_failure("version refused", error, model=self._model, version=version, cause=str(error))
                self._refused[version] = time.monotonic() + RETRY_SECONDS, cause
        raise NotReadyError(f"{self._model} version {version} would not load: {cause}")


class Champion:
    """Answers with the version that the ledger names. A new one is loaded before the old one goes."""

    def __init__(self, workspace: Workspace, model: str) -> None:
        self._workspace, self._model, self._ledger = workspace, model, open_ledger(workspace)
        self._loaded = Loaded(workspace, model)
        self._current: tuple[int, Scorer] | None = None
        self._previous: int | None = None  # kept, for a quick rollback
        self._memos: dict[str, Memo] = {}  # the least recently used first
        self._why_not = ""

    def predict(self, interview: Interview, trajectory: bool = False, pin: Pin | None = None) -> tuple[int, Prediction]:
        if pin:
            memo = self._memos.pop(pin.id, {})  # taken, so that two updates at once do not share it
            prediction = self._loaded.get(pin.version).predict(interview, trajectory, memo)
            self._memos[pin.id] = memo
            return pin.version, prediction
        if (current := self._current) is None:
            raise NotReadyError(self._why_not)
        return current[0], current[1].predict(interview, trajectory)

    def version(self) -> int | None:
        return current[0] if (current := self._current) else None

    def refresh(self) -> None:
        with self._ledger.connect() as connection:
            wanted, last = champion_of(connection, self._model), serving_now(connection).get(self._model)
            pinned = pinned_versions(connection, self._model)
        if wanted is None:  # never promoted, or withdrawn in MLflow
            self._why_not = f"{self._model} has no champion: run `tenuto train`, then `tenuto promote {self._model}`"
            self._current = None
            if last:
                record_not_serving(self._ledger, self._model)
        elif not self._change_to(wanted) and last:  # after a restart too, the last sound version answers
            self._change_to(last)
        self._loaded.keep_only({self.version(), self._previous, *pinned.values()})
        held = list(self._memos)
        for name in {*held[:-MAX_MEMOS], *(held - pinned.keys())}:
            self._memos.pop(name, None)

    def follow(self) -> None:
        """Load the champion now, and keep up with it in the background."""

        def poll() -> None:
            while True:
                time.sleep(POLL_SECONDS)
                try:
                    self.refresh()
                except Exception as error:
                    log_failure("ledger unreadable", error, model=self._model)
                    time.sleep(RETRY_SECONDS / 10)

        self.refresh()
        threading.Thread(target=poll, name=f"follow-{self._model}", daemon=True).start()

    def _change_to(self, version: int) -> bool:
        if version == self.version():
            return True
        self._why_not = f"{self._model} version {version} is loading"
        try:
            scorer = self._loaded.get(version)
        except NotReadyError as error:
            self._why_not = str(error)
            return False
        bundle = kept_bundle(self._workspace, self._model, version)
        record_serving(self._ledger, self._model, version, Scale.parse(bundle.scale), bundle.reference)
        self._previous, self._current = self.version(), (version, scorer)
        log_event("version serving", model=self._model, version=version)
        return True
