"""The interviews that may judge a version: labelled, and of people that neither version trained on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, TenutoError, listed
from tenuto_core.interview import Interview
from tenuto_core.ledger.trained import Person
from tenuto_core.parallel import on_threads
from tenuto_core.process import counted
from tenuto_core.scale import Scale
from tenuto_core.versioning import require_raw_data_checked_out
from tenuto_core.workspace import Workspace
from tenuto_features.audit import copies, labels
from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.heard import read_corpus, read_voice
from tenuto_features.corpus.labels import Labels, loosely
from tenuto_features.corpus.readers import open_corpus
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import VOICE, Recording
from tenuto_features.corpus.sources import TRAFFIC, Source, chosen
from tenuto_features.corpus.store import Record
from tenuto_features.fingerprint import input_hash
from tenuto_features.speech.transcriber import Transcriber
from tenuto_training.pipeline.audit import person_of, usable
from tenuto_training.release.losses import Task

OUTSIDE = "--data"  # no source can have this name


@dataclass(frozen=True)
class People:
    """One gate's view of the workspace's corpus. `left_out` counts the interviews that it has set aside, by cause."""

    workspace: Workspace
    model: str
    task: Task
    terms: Mapping[str, Source]
    stored: Sequence[Record]
    left_out: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, workspace: Workspace, model: str, task: Task) -> People:
        require_raw_data_checked_out(workspace)
        return cls(workspace, model, task, *read_corpus(workspace))

    def known(self) -> list[Record]:
        """Those that the model would train on today."""
        return self._labelled(self._split(self._own_sources(), test=False), self.terms, Counter())

    def test(self, recalibrated: bool = False) -> list[Record]:
        """A recalibration is for today's patients, and is bound to suit the corpus's less."""
        names = self.workspace.settings.gate.sources or ([TRAFFIC] if recalibrated else [])
        sources = chosen(self.terms, names, "gate") if names else self._own_sources()
        return self._labelled(self._split(sources, test=True), self.terms, self.left_out)

    def outside(self, path: Path, reading: Reading) -> tuple[list[Record], Source]:
        """A corpus that is read and not stored. Leaving out what cannot be read might leave out the hard cases."""
        corpus = open_corpus(path, reading)
        if corpus.faults:
            raise InputError(f"{path}: {corpus.faults[0].message}")
        self.left_out["no_input"] += len(corpus.labels.keys() - corpus.recordings.keys())
        self.left_out["unlabelled"] += len(corpus.recordings.keys() - corpus.labels.keys())
        names = sorted(corpus.recordings.keys() & corpus.labels.keys())

        def read(name: str) -> Recording:
            try:
                return corpus.recordings[name]()
            except InputError as error:
                raise InputError(f"interview {name}: {error}") from None

        recordings = counted(on_threads(read, names), len(names), "gate: reading interviews")
        with Transcriber.of(self.workspace) as transcriber:
            records = [
                _record(recording, corpus.labels[name], corpus.source, transcriber)
                for name, recording in zip(names, recordings, strict=True)
            ]
        if not (records := self._labelled(records, {OUTSIDE: corpus.source}, self.left_out)):
            raise InputError(f"{path} has no interview with both a label and the input that {self.model} reads")
        return records, corpus.source

    def unseen(self, records: Sequence[Record], trained: set[Person], outside: Source | None = None) -> list[Record]:
        """Without the people who were trained on, by name or by the audit's test for copies, and without repeats.

        Another source's ids mean nothing here, but a `person` that it gives may be one of ours.
        """
        names = {loosely(name) for _, name in trained}
        sent = {loosely(name) for source, name in trained if source == TRAFFIC}

        def named(r: Record) -> bool:
            if loosely(r.name) in (names if r.labels.person else sent):
                return True
            return bool({person_of(r), (r.source, r.id)} & trained)

        terms = {**self.terms, OUTSIDE: outside} if outside else self.terms
        fresh, learned = [r for r in records if not named(r)], [self._with_voice(r) for r in self.stored if named(r)]
        ours, theirs = self._cohorts(fresh, terms), self._cohorts(learned, terms, " (trained on)")
        findings = list(copies.across([*ours, *theirs]))  # those of one group of copies have one message
        leaks = {f.message for f in findings if f.source not in terms}
        copied = {(f.source, name) for f in findings if f.message in leaks for name in f.ids}
        seen = {r.person for r in fresh if (r.source, r.id) in copied}
        repeats = {name for f in findings if f.source == OUTSIDE for name in f.ids[1:]}
        unseen = [r for r in fresh if r.person not in seen]
        kept = [r for r in unseen if r.id not in repeats]
        self.left_out.update(trained_on=len(records) - len(unseen), repeated=len(unseen) - len(kept))
        return kept

    def interviews(self) -> Iterator[Interview]:
        """The whole corpus, with what the model reads."""
        return (self._with_voice(record).interview for record in self.stored)

    def input_hashes(self) -> set[str]:
        """Of the whole corpus. Sending it to the endpoint is a natural trial, and no new evidence."""
        return {input_hash(interview, self.model) for interview in self.interviews()}

    def _own_sources(self) -> set[str]:
        return chosen(self.terms, getattr(self.workspace.settings, self.model).sources, self.model)

    def _split(self, sources: set[str], test: bool) -> list[Record]:
        records = usable(self.workspace, self.stored, sources)
        return [self._with_voice(record) for record in records if (record.labels.split == "test") == test]

    def _with_voice(self, record: Record) -> Record:
        """Of `severity`, only the words matter."""
        if self.model != "risk" or not record.channels:
            return replace(record, channels=())
        voice = replace(read_voice(self.workspace, record), extractor=self.terms[record.source].extractor)
        return replace(record, interview=replace(record.interview, acoustics=voice))

    def _labelled(self, records: Sequence[Record], terms: Mapping[str, Source], counts: Counter[str]) -> list[Record]:
        readable = [record for record in records if self.task.length(record.interview) is not None]
        for cohort in self._cohorts(readable, terms):
            if cohort.scale != self.task.scale and any(r.labels.score is not None for r in cohort.records):
                raise TenutoError(
                    f"{cohort.name} is scored on {cohort.scale.name}, and {self.model} on {self.task.scale.name}: "
                    "gate it on interviews of its own scale"
                )
            if outside := next(labels.outcomes(cohort)).ids:
                scale = cohort.scale
                raise InputError(
                    f"{listed(outside)} of {cohort.name}: a label is 0 or 1, and a score on {scale.name} "
                    f"is a whole number from {scale.low} to {scale.high}: correct them, "
                    "unless the cohort is on another scale"
                )
        kept = [record for record in readable if self.task.target(record.labels) is not None]
        counts.update(no_input=len(records) - len(readable), unlabelled=len(readable) - len(kept))
        return kept

    def _cohorts(self, records: Sequence[Record], terms: Mapping[str, Source], suffix: str = "") -> list[Cohort]:
        return [
            Cohort(
                name + suffix,
                source,
                Scale.parse(source.scale or self.task.scale.name),
                [record for record in records if record.source == name],
                set(),
                _rows,
                self.workspace.settings,
            )
            for name, source in terms.items()
        ]


def fingerprint(records: Iterable[Record]) -> str:
    """Of a set of interviews. Two sites may use the same ids, and a corrected label makes no new set."""
    parts = sorted(json.dumps([r.key, [turn.text for turn in r.interview.turns], r.hashes.get(VOICE)]) for r in records)
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


def _record(recording: Recording, given: Labels, source: Source, transcriber: Transcriber) -> Record:
    try:
        interview = recording.heard(transcriber)
    except InputError as error:
        raise InputError(f"interview {recording.interview.id}: {error}") from None
    if not (voice := interview.acoustics):
        if recording.reading.voice and interview.warnings:
            raise InputError(f"interview {interview.id}: {interview.warnings[0]}")
        return Record(OUTSIDE, interview, given)
    interview = replace(interview, acoustics=replace(voice, extractor=voice.extractor or source.extractor))
    return Record(OUTSIDE, interview, given, voice.channels, {VOICE: hashlib.sha256(voice.rows.tobytes()).hexdigest()})


def _rows(record: Record) -> FloatArray:
    return record.interview.acoustics.rows if record.interview.acoustics else np.empty((0, 0))
