"""Interviews that are copies of one another, exactly or nearly, within a source or across sources."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tenuto_core.arrays import IntArray
from tenuto_core.errors import listed
from tenuto_features.audit.cohort import Cohort
from tenuto_features.audit.overlap import NO_RUNS, covered, equal, in_order, near, voice_runs, word_runs
from tenuto_features.corpus.daic import DAIC_WOZ, E_DAIC, SHARED_IDS
from tenuto_features.corpus.finding import Finding, Severity
from tenuto_features.corpus.recording import AUDIO, VOICE
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_features.corpus.store import Record

CODE = "duplicate_interview"
COPY = 0.8  # of the words; with fewer in common, it is more likely one person who came twice
MOST = 0.6  # of the runs, which one word changed in ten still leaves
PASSAGE = 40  # runs of words that two strangers would not both say

Member = tuple[Cohort, Record]


def across(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    members = [(cohort, record) for cohort in cohorts for record in cohort.records]
    said = [word_runs(record) for _, record in members]
    measured = [voice_runs(record, cohort.rows(record)) if record.channels else NO_RUNS for cohort, record in members]
    voices = [r.hashes[VOICE] if len(runs) else None for (_, r), runs in zip(members, measured, strict=True)]
    sounds = [record.hashes.get(AUDIO) for _, record in members]
    same_id = equal([_published_id(*member) for member in members])
    published = {(a, b) for a, b in same_id if members[a][0].source.layout != members[b][0].source.layout}
    alike = {pair: shared for pair, shared in near(said).items() if pair not in published}
    copies = {(a, b) for (a, b), shared in alike.items() if _is_copy(said[a], said[b], shared)}
    copies |= {*near(measured), *equal(voices), *equal(sounds), *equal([runs.tobytes() for runs in said])} - published

    yield from _in_both_corpora([[members[i] for i in pair] for pair in published])
    for group in _groups(copies, members):
        vetted = [member for member in group if member[1].source != TRAFFIC]
        sent = sorted((r for _, r in group if r.source == TRAFFIC), key=lambda r: r.labels.split != "test")
        outcome = "keep one, and exclude the rest" if len(vetted) > 1 else "only one is used"
        yield from _findings(group, _severity(vetted), "the same words or voice", outcome, sent if vetted else sent[1:])
    partly = [pair for pair, shared in alike.items() if shared >= PASSAGE and pair not in copies]
    for group in _groups(((a, b) for a, b in partly if members[a][1].person != members[b][1].person), members):
        kept = max(group, key=lambda m: (bool(m[0].models), m[1].labels.split == "test", m[1].source != TRAFFIC))
        leaks = [record for cohort, record in group if record is not kept[1] and _severity(group) == "error"]
        outcome = f"they may be one person, so only {kept[1].id} is used" if leaks else "they may be one person"
        yield from _findings(group, "warning", "many of the same words", outcome, leaks)


def _is_copy(first: IntArray, second: IntArray, shared: int) -> bool:
    """Two interviews of stock answers can cover each other, so what they share must be rare, or long and in order."""
    most = MOST * min(len(first), len(second))
    if covered(first, second) < COPY:
        return False
    return shared >= min(PASSAGE, most) or in_order(first, second) >= max(2 * PASSAGE, most)


def _findings(
    group: Sequence[Member], severity: Severity, cause: str, outcome: str, left_out: Sequence[Record] = ()
) -> Iterator[Finding]:
    cohorts = dict.fromkeys(cohort for cohort, _ in group)
    names = listed(sorted(f"{r.id} of {c.name}" if len(cohorts) > 1 else r.id for c, r in group))
    for cohort in cohorts:
        ids = [record.id for other, record in group if other is cohort]
        unused = [record.id for record in left_out if record.source == cohort.name]
        yield Finding(CODE, severity, ids, f"{names} have {cause}: {outcome}", cohort.name, unused)


def _in_both_corpora(pairs: Sequence[Sequence[Member]]) -> Iterator[Finding]:
    ids = defaultdict[tuple[Cohort, Severity], list[str]](list)
    for pair in pairs:
        for cohort, record in pair:
            ids[cohort, _severity(pair)].append(record.id)
    for (cohort, severity), names in ids.items():
        message = "E-DAIC holds DAIC-WOZ's interviews too: list one of the two under each `sources` in params.yaml"
        yield Finding(CODE, severity, names, message, cohort.name)


def _severity(group: Sequence[Member]) -> Severity:
    """An error if one model would train on two of them."""
    models = [model for cohort, _ in group for model in cohort.models]
    return "error" if len(models) > len(set(models)) else "warning"


def _published_id(cohort: Cohort, record: Record) -> str | None:
    """E-DAIC's transcripts were made by machine, so its copies are known by their ids."""
    daic = cohort.source.layout in (DAIC_WOZ.layout, E_DAIC.layout)
    return record.id if daic and record.id.isdecimal() and int(record.id) in SHARED_IDS else None


def _groups(pairs: Iterable[tuple[int, int]], members: Sequence[Member]) -> list[list[Member]]:
    groups: dict[int, set[int]] = {}
    for a, b in pairs:
        larger, smaller = sorted((groups.setdefault(i, {i}) for i in (a, b)), key=len, reverse=True)
        if larger is not smaller:
            larger |= smaller
            groups |= dict.fromkeys(smaller, larger)
    return [[members[i] for i in sorted(group)] for i, group in groups.items() if i == min(group)]
