"""What is known about each interview apart from what was said, and the tables that give it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tenuto_core.errors import InputError, listed
from tenuto_features.corpus.finding import Finding
from tenuto_features.formats.tables import Table

SPLITS = ("train", "dev", "test")
OTHER_SPLIT_NAMES = {"training": "train", "val": "dev", "valid": "dev", "validation": "dev", "testing": "test"}
YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
COLUMNS = ("id", "score", "label", "split", "person", "participant", "file")


@dataclass(frozen=True)
class Labels:
    person: str | None = None
    split: str | None = None
    score: float | None = None
    label: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def has_outcome(self) -> bool:
        return self.score is not None or self.label is not None

    def over(self, stored: Labels) -> Labels:
        """With what is stored, where these say nothing."""
        outcome = self if self.has_outcome else stored
        attributes = stored.attributes | self.attributes
        return Labels(
            self.person or stored.person, self.split or stored.split, outcome.score, outcome.label, attributes
        )

    def positive(self, cutoff: int) -> bool | None:
        """The score decides where there is one: binary labels in published corpora contradict it at times."""
        if self.score is not None:
            return self.score >= cutoff
        return None if self.label is None else bool(self.label)


def read_labels(interviews: Iterable[tuple[str, Table]]) -> tuple[dict[str, Labels], list[Finding]]:
    """From each id's rows, with the columns of `labels.csv`. An id whose rows are at fault gets an error instead."""
    labels, faults = dict[str, Labels](), dict[str, Finding]()
    for name, rows in interviews:
        for row in range(len(rows.rows)):
            try:
                given = _labels(rows.only(row))
            except InputError as error:
                faults[name] = Finding("label_out_of_range", "error", [name], str(error))
                continue
            if name in labels and given.over(labels[name]) != labels[name].over(given):
                code = "split_leak" if len({given.split, labels[name].split} - {None}) > 1 else "label_conflict"
                cause = f"{name} is also given earlier, {'in another split' if code == 'split_leak' else 'differently'}"
                faults[name] = Finding(code, "error", [name], str(rows.error(row, cause)))
            labels[name] = given.over(labels.get(name, given))
    return {name: entry for name, entry in labels.items() if name not in faults}, list(faults.values())


def loosely(name: str) -> str:
    """What is left of an id that was retyped, or went through a spreadsheet."""
    return re.sub(r"^0+|[.,]0+$", "", name.casefold())


def _labels(row: Table) -> Labels:
    cells = dict(zip(row.keys, row.rows[0], strict=True))
    split = cells.get("split", "").lower()
    split = OTHER_SPLIT_NAMES.get(split, split)
    if split and split not in SPLITS:
        raise row.error(0, f"`split` is {split[:40]!r}: use {listed(SPLITS)} or a blank")
    score = float(row.numbers("score")[0])
    label = YES_OR_NO.get(cells.get("label", "").lower())
    label = float(row.numbers("label")[0]) if label is None else label
    return Labels(
        person=cells.get("person") or None,
        split=split or None,
        score=None if math.isnan(score) else score,
        label=None if math.isnan(label) else label,
        attributes={key: cell for key, cell in cells.items() if cell and key not in COLUMNS},
    )
