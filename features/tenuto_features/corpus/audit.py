"""Checks on incoming interviews, made against those already stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tenuto_core.errors import InputError
from tenuto_core.scale import Scale
from tenuto_features.corpus.recording import Finding
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import count_words
from tenuto_features.voice import channel_order

DISTINCTIVE_WORDS = 30  # two people can give the same short answers


def audit(new: Sequence[Record], stored: Sequence[Record], scale: Scale) -> list[Finding]:
    """`stored` leaves out the records that `new` replaces."""
    findings = [*_labels(new, scale), *_leaks(new, stored), *_channels(new, stored)]
    return [finding for finding in findings if finding.ids]


def _labels(new: Sequence[Record], scale: Scale) -> Iterator[Finding]:
    outside, conflicting, unlabelled = [], [], []
    for record in new:
        score, label = record.labels.score, record.labels.label
        if (score is not None and not scale.holds(score)) or label not in (None, 0, 1):
            outside.append(record.interview.id)
        elif score is None and label is None:
            unlabelled.append(record.interview.id)
        elif label is not None and label != record.labels.positive(scale.cutoff):
            conflicting.append(record.interview.id)
    yield Finding(
        "label_out_of_range",
        "error",
        outside,
        f"a label is 0 or 1, and a score is a whole number from {scale.low} to {scale.high}: "
        f"correct them, or the scale in params.yaml, now {scale.name}",
    )
    yield Finding("label_conflict", "warning", conflicting, "the label contradicts the score; the score is used")
    yield Finding("missing_label", "warning", unlabelled, "no score or label, so no model trains on these")


def _leaks(new: Sequence[Record], stored: Sequence[Record]) -> Iterator[Finding]:
    splits = defaultdict(set)
    for record in (*stored, *new):
        splits[record.person].add(record.labels.split)
    leaking = [record.interview.id for record in new if len(splits[record.person]) > 1]
    yield Finding("split_leak", "error", leaking, "one person is in two splits: give each person one")

    first: dict[str, Record] = {}
    copies = {}
    for record in (*stored, *new):
        text = " ".join(turn.text for turn in record.interview.turns).casefold()
        for content in (text if count_words(text) >= DISTINCTIVE_WORDS else None, record.voice_hash):
            if content and (original := first.setdefault(content, record)).person != record.person:
                copies[record.key] = original
    for record in new:
        if twin := copies.get(record.key):
            message = f"the same words or voice as {twin.interview.id} of source {twin.source}: remove one"
            yield Finding("duplicate_interview", "error", [record.interview.id], message)


def _channels(new: Sequence[Record], stored: Sequence[Record]) -> Iterator[Finding]:
    known = Counter(r.channels for r in stored if r.channels) or Counter(r.channels for r in new if r.channels)
    for channels in dict.fromkeys(record.channels for record in new if record.channels):
        try:
            channel_order(channels, known.most_common(1)[0][0])
        except InputError as error:
            ids = [record.interview.id for record in new if record.channels == channels]
            yield Finding("channel_mismatch", "error", ids, f"{error}: use one voice extractor in a workspace")
