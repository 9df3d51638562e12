"""Asking the WhisperX worker, which is started when it is first needed."""

import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, TenutoError
from tenuto_core.interview import Utterance
from tenuto_core.process import progress
from tenuto_core.settings import TranscriberSettings
from tenuto_core.workspace import Workspace
from tenuto_features.formats.audio import RATE
from tenuto_features.speech import environment

LOG = "whisperx.log"
PATIENCE, PATIENCE_A_SECOND = 3_600, 20  # seconds, and more for each second of sound, until it is taken to have hung


class WorkerDiedError(TenutoError):
    """It crashed, hung or was killed. The next request starts another."""


class UnavailableError(TenutoError):
    """A model that the settings name cannot be had. No recording is at fault."""


class Transcriber:
    """For one thread at a time. Leaving it as a context manager ends the worker."""

    def __init__(self, settings: TranscriberSettings, log: Path | None = None) -> None:
        self.settings, self._log = settings, log or environment.folder() / LOG
        self._worker: subprocess.Popen[bytes] | None = None

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        """A model that is a folder is found from the workspace."""
        settings = workspace.settings.transcriber
        if (folder := workspace.root / settings.model).is_dir():
            settings = settings.model_copy(update={"model": str(folder)})
        return cls(settings, workspace.private(LOG))

    def install(self) -> None:
        """The environment and the models, so that a later recording needs no connection."""
        self._ask("load", np.empty(0), self.settings.model_dump(include={"model", "aligners"}))

    def transcribe(self, samples: FloatArray) -> Any:
        """The worker's `language` and `chunks`."""
        return self._ask("transcribe", samples, self.settings.model_dump(include={"model", "language", "aligners"}))

    def diarize(self, samples: FloatArray) -> list[Utterance]:
        """Turns with no text. The speakers are `speaker_1` and so on, in the order in which they first speak."""
        turns = sorted(self._ask("diarize", samples, {"model": self.settings.diarizer})["turns"], key=lambda t: t[1])
        order = list(dict.fromkeys(speaker for speaker, _, _ in turns))
        return [Utterance("", f"speaker_{order.index(speaker) + 1}", start, end) for speaker, start, end in turns]

    def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(BrokenPipeError), worker:
                worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, task: str, samples: FloatArray, arguments: dict[str, Any]) -> Any:
        if not self._worker:
            environment.install()
            progress(f"starting WhisperX with {self.settings.model}; the first start takes minutes")
            self._worker = environment.start_worker(self._log)
        worker, line = self._worker, b""
        assert worker.stdin and worker.stdout
        deadline = threading.Timer(PATIENCE + PATIENCE_A_SECOND * len(samples) / RATE, worker.kill)
        try:
            deadline.start()
            with suppress(BrokenPipeError):
                request = {"task": task, "samples": len(samples), "arguments": arguments}
                worker.stdin.write(json.dumps(request).encode() + b"\n")
                worker.stdin.write(np.ascontiguousarray(samples, np.float32).data)
                worker.stdin.flush()
                line = worker.stdout.readline()
        finally:
            deadline.cancel()
            if not line:  # after an interruption too, or its reply would be taken for the next recording's
                self.close()
        if not line:
            raise WorkerDiedError(f"WhisperX stopped, perhaps for lack of memory: see {self._log}")
        if cause := (reply := json.loads(line)).get("unavailable"):
            raise (InputError if task == "diarize" else UnavailableError)(cause)
        return reply
