"""The stage that takes words and voice measures from audio. It is slow, so each interview's are kept as they come."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, TenutoError
from tenuto_core.interview import INTERVIEWER
from tenuto_core.parallel import on_threads
from tenuto_core.prediction import MODELS
from tenuto_core.process import counted, progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.heard import STAGE, fingerprint
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import AUDIO
from tenuto_features.corpus.sources import chosen, read_sources
from tenuto_features.corpus.store import Record, read_audio, read_records
from tenuto_features.corpus.whose import with_turns
from tenuto_features.speech import environment
from tenuto_features.speech.transcriber import Transcriber, WorkerDiedError


@dataclass(frozen=True)
class Task:
    record: Record
    words: bool
    voice: bool
    cached: Path  # its name is a hash of all that decides its content


class RememberingTranscriber(Transcriber):
    """Keeps WhisperX's replies by the samples that it was given, so that other changes never transcribe again."""

    folder: Path

    def transcribe(self, samples: FloatArray) -> Any:
        worker = [environment.PINS.read_text(), environment.WORKER.read_text()]
        name = _hash(hashlib.sha256(samples.data).hexdigest(), self.settings.model_dump(exclude={"diarizer"}), worker)
        path = self.folder / f"words-{name}.json"
        if not path.exists():
            _write(path, super().transcribe(samples))
        return json.loads(path.read_bytes())


def transcripts(workspace: Workspace) -> None:
    (folder := workspace.data(STAGE)).mkdir(parents=True, exist_ok=True)
    tasks = list(_tasks(workspace))
    if lacking := [task for task in tasks if not task.cached.exists()]:
        words = sum(task.words for task in lacking)
        progress(f"transcripts: {len(lacking)} of {len(tasks)} recordings are new or changed; {words} need words")
        with RememberingTranscriber.of(workspace) as transcriber:
            run: Callable[..., Iterator[None]] = map if words else on_threads
            list(counted(run(partial(_hear, workspace, transcriber), lacking), len(lacking), "transcripts: recordings"))
    for task in tasks:
        shutil.copyfile(task.cached, folder / f"{task.record.key}.json")
    (folder / "about.json").write_text(json.dumps({"interviews": len(tasks)}))


def _tasks(workspace: Workspace) -> Iterator[Task]:
    settings, raw = workspace.settings, workspace.data("raw")
    severity, risk = (chosen(read_sources(raw), getattr(settings, model).sources, model) for model in MODELS)
    records = [record for record in read_records(raw) if not record.excluded and record.source in severity | risk]
    measured = {record.source for record in records if record.channels and settings.voice == "original"}
    if not (recorded := [record for record in records if AUDIO in record.hashes]):
        for key in ("transcripts", "voice"):
            if (value := getattr(settings, key)) != "original":
                raise TenutoError(f"params.yaml: `{key}: {value}` needs audio, and no interview has any: ingest it")
    code = workspace.report("features.sha256").read_text(), environment.PINS.read_text()
    for record in recorded:
        voice, again = record.source in risk - measured, settings.transcripts == "whisperx"
        words = (
            (again and record.source in severity) if record.interview.utterances else voice or record.source in severity
        )
        if words or voice:
            name = _hash(fingerprint(record), words and settings.transcriber.model_dump(), voice, code)
            folder = workspace.private(STAGE) / record.key / record.hashes[AUDIO][:24]
            yield Task(record, words, voice, folder / f"heard-{name}.json")


def _hear(workspace: Workspace, transcriber: RememberingTranscriber, task: Task) -> None:
    from tenuto_features.speech.hearing import dialogue, hear, in_order

    given, audio = task.record.interview, read_audio(workspace.data("raw"), task.record)
    assert audio
    transcriber.folder = task.cached.parent
    if not task.cached.parent.exists():  # what was heard in a recording goes when it is replaced
        shutil.rmtree(task.cached.parents[1], ignore_errors=True)
        task.cached.parent.mkdir(parents=True)
    try:
        audio = with_turns(audio, given.utterances, Reading())
        heard = hear(given, audio, transcriber if task.words else None, task.voice)
        if not given.utterances:  # the audit looks for the questionnaire in the questions
            asked, _ = dialogue(audio, [INTERVIEWER], transcriber)
            heard = replace(heard, utterances=in_order([*heard.utterances, *asked]))
    except WorkerDiedError as error:
        raise TenutoError(f"interview {given.id}: {error}; run `train` again, or `tenuto exclude` it") from None
    except InputError as error:
        heard = replace(given, warnings=(f"unusable_audio: {error}",))
    for outdated in task.cached.parent.glob("heard-*"):
        outdated.unlink()
    _write(task.cached, heard.to_json() | {"of": fingerprint(task.record)})


def _write(path: Path, content: object) -> None:
    """In one step, so that what a stopped run leaves is whole."""
    path.with_suffix(".new").write_text(json.dumps(content))
    path.with_suffix(".new").replace(path)


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
