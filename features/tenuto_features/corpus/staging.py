"""Reading a corpus into a scratch folder, as the records that would be stored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import PARTICIPANT, Interview
from tenuto_core.parallel import on_threads
from tenuto_core.process import counted
from tenuto_features.corpus import store
from tenuto_features.corpus.finding import Finding, Severity
from tenuto_features.corpus.labels import Labels, loosely
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import Recording
from tenuto_features.corpus.sources import Corpus
from tenuto_features.corpus.store import Record
from tenuto_features.corpus.whose import with_turns


@dataclass(frozen=True)
class Staging:
    corpus: Corpus
    source: str
    stored: Mapping[str, Record]  # of this source, by id
    raw: Path
    scratch: Path  # gets a folder for each interview whose files are read

    def run(self) -> tuple[list[Record], list[Finding]]:
        """An interview that cannot be read gets a record too, so that its error outlasts this ingest."""
        label_faults = {finding.ids[0]: finding.code for finding in self.corpus.faults}
        names = list(dict.fromkeys([*self.corpus.recordings, *self.corpus.labels, *label_faults]))
        records, causes, empty = [], defaultdict[tuple[Severity, str], list[str]](list), []
        for record, troubles in counted(on_threads(self._files, names), len(names), "reading interviews"):
            for trouble in troubles:
                causes[trouble].append(record.id)
            if record.id in self.corpus.labels or record.id in label_faults:
                labels = self.corpus.labels.get(record.id, Labels()).over(record.labels)
                record = _with_fault(replace(record, labels=labels), "labels", label_faults.get(record.id))
            if record.id in self.corpus.recordings or record.id in self.stored:
                records.append(record)
            else:
                empty.append(record.id)
        unreadable = [Finding("unreadable", severity, ids, cause) for (severity, cause), ids in causes.items()]
        faulty = [fault for fault in self.corpus.faults if fault.ids[0] not in empty]
        return records, [*unreadable, *faulty, *self._without_files(empty), *self._blanked()]

    def _files(self, name: str) -> tuple[Record, list[tuple[Severity, str]]]:
        """The stored record with this corpus's words and measures, and what could not be read."""
        earlier = self.stored.get(name) or Record(self.source, Interview(name), Labels())
        if name not in self.corpus.recordings:
            return earlier, []
        try:
            recording = self.corpus.recordings[name]().over(store.read_recording(self.raw, earlier))
            recording = replace(recording, audio=recording.audio or store.read_audio(self.raw, earlier))
            losses = [*recording.losses, *recording.interview.warnings, *_audio_troubles(recording)]
            record = store.write_recording(self.scratch / earlier.key, self.source, recording)
        except InputError as error:
            return _with_fault(earlier, "files", "unreadable"), [("error", str(error))]
        record = replace(record, labels=earlier.labels, faults=earlier.faults, excluded=earlier.excluded)
        return _with_fault(record, "files", None), [("warning", f"{loss}; the rest is stored") for loss in losses]

    def _blanked(self) -> list[Finding]:
        blank = [name for name, labels in self.corpus.labels.items() if not labels.has_outcome]
        kept = [name for name in blank if name in self.stored and self.stored[name].labels.has_outcome]
        message = "blank here, so the stored score or label stays; `tenuto exclude` withdraws an interview"
        return [Finding("missing_label", "warning", kept, message)] if kept else []

    def _without_files(self, names: list[str]) -> list[Finding]:
        known = {loosely(name): name for name in (*self.stored, *self.corpus.recordings)}
        alike = listed(f"{name} may be {known[loosely(name)]}" for name in names if loosely(name) in known)
        message = "labelled, but with no transcript, voice or audio, so not stored" + (f"; {alike}" if alike else "")
        return [Finding("missing_data", "warning", names, message)] if names else []


def _audio_troubles(recording: Recording) -> list[str]:
    """Audio that cannot be used is stored with the rest, in case a timed transcript follows. Alone, it is refused."""
    try:
        if recording.audio:
            with_turns(recording.audio, recording.interview.utterances, Reading()).voice(PARTICIPANT)
    except InputError as error:
        if not (recording.interview.utterances or recording.interview.acoustics):
            raise
        return [f"unusable_audio: {error}"]
    return list(recording.audio.warnings) if recording.audio else []


def _with_fault(record: Record, part: str, code: str | None) -> Record:
    return replace(record, faults={key: fault for key, fault in {**record.faults, part: code}.items() if fault})
