"""Checks of labels and splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.labels import loosely
from tenuto_features.corpus.sources import TRAFFIC


def faults(cohort: Cohort) -> Iterator[Finding]:
    """Their causes quote files and speakers' names, so only their codes are stored."""
    ids = defaultdict(list)
    for record in cohort.records:
        for fault in record.faults.items():
            ids[fault].append(record.id)
    for (part, code), names in ids.items():
        yield Finding(code, "error", names, f"their {part} could not be read: `ingest` them again, or exclude them")


def outcomes(cohort: Cohort) -> Iterator[Finding]:
    scale, outside, conflicting, unlabelled = cohort.scale, [], [], []
    for record in cohort.records:
        score, label = record.labels.score, record.labels.label
        if (score is not None and not scale.holds(score)) or label not in (None, 0, 1):
            outside.append(record.id)
        elif not record.labels.has_outcome and not record.faults:
            unlabelled.append(record.id)
        elif label is not None and label != record.labels.positive(scale.cutoff):
            conflicting.append(record.id)
    yield Finding(
        "label_out_of_range",
        "error",
        outside,
        f"a label is 0 or 1, and a score is a whole number from {scale.low} to {scale.high}: correct them or, "
        f"if the scale is not {scale.name}, set it in params.yaml and ingest again with --scale",
    )
    yield Finding("label_conflict", "warning", conflicting, "the label contradicts the score; the score is used")
    yield Finding("missing_label", "warning", unlabelled, "no score or label, so no model trains on these")


def split_leaks(cohort: Cohort) -> Iterator[Finding]:
    splits, alike = defaultdict(set), defaultdict(set)
    for record in cohort.records:
        splits[record.person].add(record.labels.split)
        alike[loosely(record.labels.person or record.id)].add(record.labels.split)
    leaking = cohort.ids(lambda record: len(splits[record.person]) > 1)
    yield Finding("split_leak", "error", leaking, "one person is in two splits: give them one `split` in labels.csv")
    perhaps = set(cohort.ids(lambda r: len(alike[loosely(r.labels.person or r.id)]) > 1)) - set(leaking)
    message = "people whose names differ only by case or zeros are in two splits: if they are one, spell them alike"
    yield Finding("split_leak", "warning", list(perhaps), message)


def across(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    """A corpus may name a person's split after traffic has drawn them another, or two sources may share a name."""
    records = [record for cohort in cohorts for record in cohort.records]
    sides = {(loosely(r.name), r.labels.split == "test") for r in records if r.source != TRAFFIC}
    if ids := [r.id for r in records if r.source == TRAFFIC and (loosely(r.name), r.labels.split != "test") in sides]:
        yield Finding("split_leak", "error", ids, "another source has their person on the other side", TRAFFIC)
