"""From retained inputs and their labels to a new version of the corpus, as the source `traffic`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tenuto_core.addresses import RECORDINGS, RETAINED
from tenuto_core.errors import InputError
from tenuto_core.interview import Acoustics, Interview
from tenuto_core.ledger.lessons import NEW, NOT_RETAINED, Lesson
from tenuto_core.prediction import MODELS
from tenuto_core.storage import stored
from tenuto_core.versioning import require_raw_data_checked_out
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.heard import read_corpus, read_voice
from tenuto_features.corpus.ingest import add_corpus
from tenuto_features.corpus.labels import Labels
from tenuto_features.corpus.recording import Recording
from tenuto_features.corpus.sources import TRAFFIC, Corpus, Source
from tenuto_features.corpus.store import Record
from tenuto_features.fingerprint import input_hash
from tenuto_features.voice import channel_order
from tenuto_serving.job_files import read_heard


def gather(workspace: Workspace, lessons: Sequence[Lesson]) -> list[tuple[Lesson, str]]:
    """Gives each one's fate, which is still `new` if it can now be trained on. Doing it twice stores nothing twice."""
    require_raw_data_checked_out(workspace)
    harvest = Harvest(workspace)
    placed = [(lesson, *harvest.place(lesson)) for lesson in lessons]
    unused = set[str]()
    if harvest.labels:
        recordings = {name: partial(_recording, each) for name, each in harvest.interviews.items()}
        corpus = Corpus(Source(TRAFFIC), dict(recordings), harvest.labels)
        findings = add_corpus(workspace, corpus, TRAFFIC, extractor=harvest.extractor).findings
        unused = {name for f in findings for name in (f.ids if f.code == "excluded" else f.left_out)}
    return [(lesson, "audit" if name in unused else fate) for lesson, fate, name in placed]


class Harvest:
    """What is to be stored. An interview's id is the name of its retained folder."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, settings = workspace, workspace.settings
        terms, records = read_corpus(workspace)
        self._scales = {settings.scale.name, terms.get(TRAFFIC, Source("", settings.scale.name)).scale}
        self._erased = Erased.read(workspace)
        self._stored = {record.id: record for record in records if record.source == TRAFFIC}
        self._holders = {digest: r for r in records for digest in _hashes(self._with_voice(r)).values()}
        voiced = [r for r in records if r.channels and not r.excluded and r.source in (settings.risk.sources or terms)]
        usual = min(voiced, key=lambda record: record.source == TRAFFIC, default=None)
        self._channels, self.extractor = (usual.channels, terms[usual.source].extractor) if usual else ((), None)
        self.interviews: dict[str, Interview] = {}
        self.labels: dict[str, Labels] = {}

    def place(self, lesson: Lesson) -> tuple[str, str | None]:
        """Its fate, and the id of the interview that takes its label."""
        name = str(lesson.retained)
        if self._erased.has_person(TRAFFIC, lesson.person or name):
            return "erased", None
        if self._scales != {lesson.scale}:
            return "other_scale", None
        if name in self._stored and lesson.model in _hashes(self._with_voice(self._stored[name])):
            return self._label(name, lesson)  # whether or not its folder is still there
        if not (interview := self._read(name)):
            return NOT_RETAINED, None
        interview = replace(interview, acoustics=self._like_the_corpus(interview.acoustics))
        hashes = _hashes(interview)
        if lesson.model not in hashes:
            return "other_voice" if lesson.model == "risk" else "no_words", None
        holders = {m: held for m, digest in hashes.items() if (held := self._holders.get(digest)) and held.id != name}
        if first := holders.get(lesson.model):
            return self._repeat(first, lesson)
        for other in holders.values():  # its other half is stored, which says whose it is, and so on which side
            if lesson.person not in (None, other.name):
                return "repeated", None
            lesson = replace(lesson, person=other.name)
        self.interviews[name] = replace(
            interview,
            utterances=() if "severity" in holders else interview.utterances,
            acoustics=None if "risk" in holders else interview.acoustics,
        )
        for digest in hashes.values():
            self._holders.setdefault(digest, Record(TRAFFIC, Interview(name), Labels(lesson.person)))
        return self._label(name, lesson)

    def _repeat(self, first: Record, lesson: Lesson) -> tuple[str, str | None]:
        """Of an interview that was sent twice, the later label corrects the earlier. A corpus keeps its own."""
        known = self._labels_of(first.id)
        if first.source != TRAFFIC or known.person != lesson.person or self._agrees(known, lesson):
            return "repeated", None
        return self._label(first.id, lesson)

    def _label(self, name: str, lesson: Lesson) -> tuple[str, str]:
        known = self._labels_of(name)
        score, label = (known.score, known.label) if self._agrees(known, lesson) else (lesson.score, lesson.label)
        attributes = {key: str(value) for key, value in lesson.attributes.items()}
        self.labels[name] = Labels(lesson.person, None, score, label, attributes)
        return NEW, name

    def _labels_of(self, name: str) -> Labels:
        return self.labels.get(name) or (self._stored[name].labels if name in self._stored else Labels())

    @staticmethod
    def _agrees(known: Labels, lesson: Lesson) -> bool:
        """A yes or no does not replace a score that says the same."""
        return known.label == lesson.label and lesson.score in (None, known.score)

    def _read(self, name: str) -> Interview | None:
        for place in (RECORDINGS, RETAINED):  # a job's folder moves just after its answers are recorded
            with suppress(OSError, ValueError, KeyError, TypeError, InputError):
                return replace(read_heard(stored(self._workspace, place) / name), id=name)
        return None

    def _like_the_corpus(self, voice: Acoustics | None) -> Acoustics | None:
        """None if another extractor measured it."""
        if not voice or len({name.casefold() for name in (voice.extractor, self.extractor) if name}) > 1:
            return None
        channels = self._channels or voice.channels
        with suppress(InputError):
            return Acoustics(channels, voice.rows[:, channel_order(voice.channels, channels)])
        return None

    def _with_voice(self, record: Record) -> Interview:
        return replace(record.interview, acoustics=read_voice(self._workspace, record) if record.channels else None)


def _hashes(interview: Interview) -> dict[str, str]:
    """For each model that has something to read in it."""
    has = {"severity": interview.turns, "risk": interview.acoustics and len(interview.acoustics.rows)}
    return {model: input_hash(interview, model) for model in MODELS if has[model]}


def _recording(interview: Interview) -> Recording:
    return Recording(interview, speakers=len({utterance.speaker for utterance in interview.utterances}))
