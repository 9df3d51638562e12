"""Following a model's `champion` alias."""

import logging
import threading
import time

from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.traffic import record_not_serving, record_serving
from tenuto_core.prediction import Prediction
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_training.registry import CHAMPION, Registry
from tenuto_training.scoring import Scorer, load_scorer

POLL_SECONDS = 1
RETRY_SECONDS = 30

log = logging.getLogger("ray.serve")


class Champion:
    """Answers with the version that holds the alias. A new one is loaded before the old one goes."""

    def __init__(self, workspace: Workspace, model: str) -> None:
        self._model, self._registry, self._ledger = model, Registry(workspace), open_ledger(workspace)
        self._current: tuple[int, Scorer] | None = None
        self._refused: tuple[int, float] | None = None  # a version that would not load, and when
        self._why_not = ""
        record_not_serving(self._ledger, model)

    def predict(self, interview: Interview, trajectory: bool = False) -> tuple[int, Prediction]:
        if (current := self._current) is None:
            raise NotReadyError(self._why_not)
        return current[0], current[1].predict(interview, trajectory)

    def version(self) -> int | None:
        return current[0] if (current := self._current) else None

    def refresh(self) -> None:
        wanted = self._registry.find(self._model, CHAMPION)
        if wanted is None:  # never promoted, or withdrawn in MLflow
            if self._current:
                record_not_serving(self._ledger, self._model)
            self._why_not = f"{self._model} has no champion: run `tenuto train`, then `tenuto promote {self._model}`"
            self._current = None
            return
        if wanted.version == self.version():
            return
        if self._refused and self._refused[0] == wanted.version and time.monotonic() < self._refused[1] + RETRY_SECONDS:
            return
        self._why_not = f"{self._model} version {wanted.version} is loading"
        try:
            bundle = self._registry.fetch(wanted)
            scorer = load_scorer(bundle)
        except Exception as error:
            log.exception("%s version %d was refused", self._model, wanted.version)
            self._why_not = f"{self._model} version {wanted.version} would not load: {error}"
            self._refused = wanted.version, time.monotonic()
            return
        record_serving(self._ledger, self._model, wanted.version, Scale.parse(bundle.scale), bundle.reference)
        self._current = wanted.version, scorer

    def follow(self) -> None:
        """Load the champion now, and keep up with it in the background."""

        def poll() -> None:
            while True:
                time.sleep(POLL_SECONDS)
                try:
                    self.refresh()
                except Exception:
                    log.exception("the registry cannot be read; %s stays as it is", self._model)

        self.refresh()
        threading.Thread(target=poll, name=f"follow-{self._model}", daemon=True).start()
