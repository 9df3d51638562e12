"""Checks of what was measured, and when."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tenuto_core.errors import listed
from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.recording import AUDIO
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_features.corpus.store import Record

MIN_ROWS = 5  # fewer can be equal by chance
OUT_OF_ORDER = 30  # seconds; overlapping turns may be listed in either order


def missing_data(cohort: Cohort) -> Iterator[Finding]:
    """A corpus may be all text or all voice, so only a gap in what its others have is a finding."""
    if cohort.source.layout == TRAFFIC:  # each request is for one model
        return
    words, voice, gaps = bool(cohort.with_words), bool(cohort.with_voice), dict[str, list[str]]()
    for record in cohort.records:
        if "files" in record.faults or (AUDIO in record.hashes and not record.heard):  # `train` has yet to hear it
            continue
        lacks = {"words": words and not record.interview.turns, "voice": voice and not record.channels}
        gaps.setdefault(" or ".join(part for part, lacking in lacks.items() if lacking), []).append(record.id)
    for parts, ids in gaps.items():
        if parts:
            yield Finding("missing_data", "warning", ids, f"no {parts} of the participant, which others have")


def recordings(cohort: Cohort) -> Iterator[Finding]:
    """What the pipeline found wrong when it heard them."""
    ids = defaultdict(list)
    for record in cohort.records:
        for warning in record.interview.warnings:
            ids[warning].append(record.id)
    for warning, names in ids.items():
        code, _, message = warning.partition(": ")
        yield Finding(code, "warning", names, message)


def bad_times(cohort: Cohort) -> Iterator[Finding]:
    late = {record.id: record.unframed / len(record.interview.turns) for record in cohort.with_words}
    yield Finding(
        "bad_times",
        "error",
        [name for name, share in late.items() if share > 0.5],
        "most utterances have no frames: are all times in seconds, and is the recording whole?",
    )
    some = [name for name, share in late.items() if 0 < share <= 0.5]
    yield Finding("bad_times", "warning", some, "some utterances are outside the frames, and have no voice values")
    impossible = cohort.ids(_has_impossible_times)
    yield Finding("bad_times", "warning", impossible, "an utterance ends before it starts, or starts before 0")
    yield Finding("bad_times", "warning", cohort.ids(_runs_backwards), "utterances are not in the order of their times")


def dead_channels(cohort: Cohort) -> Iterator[Finding]:
    dead = {}
    for record in cohort.with_voice:
        if len(rows := cohort.rows(record)) >= MIN_ROWS:
            rows = np.where(np.isfinite(rows), rows, np.nan)
            varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
            dead[record.id] = [channel for channel, alive in zip(record.channels, varies, strict=True) if not alive]
    counts = Counter(channel for channels in dead.values() for channel in channels)
    always = [channel for channel, count in counts.items() if count == len(dead)]
    if always:
        yield Finding(
            "dead_channel", "warning", list(dead), f"constant or missing in every interview: {listed(always)}"
        )
    at_times = [channel for channel, _ in counts.most_common() if channel not in always]
    ids = [name for name, channels in dead.items() if len(channels) > len(always)]
    yield Finding(
        "dead_channel", "warning", ids, f"constant or missing in these, and not in others: {listed(at_times)}"
    )


def _has_impossible_times(record: Record) -> bool:
    timed = ((u.start, u.end) for u in record.interview.utterances if u.start is not None)
    return any(start < 0 or (end is not None and end < start) for start, end in timed)


def _runs_backwards(record: Record) -> bool:
    starts = [utterance.start for utterance in record.interview.utterances if utterance.start is not None]
    return any(later < earlier - OUT_OF_ORDER for earlier, later in pairwise(starts))
