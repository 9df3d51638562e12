"""`tenuto label FILE`: outcomes from a table, each row checked as `/v1/labels` would."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tenuto_core.errors import InputError
from tenuto_core.ledger import batches, open_ledger
from tenuto_core.ledger.labels import Label, add_labels, checked_label, matched, standing_label
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.labels import YES_OR_NO
from tenuto_features.formats.dates import Order, date, order_of
from tenuto_features.formats.files import File
from tenuto_features.formats.numbers import number
from tenuto_features.formats.tables import NoHeaderError, Table, read_table
from tenuto_serving.bodies import LabelBody

BATCH = 1_000  # rows to a transaction, since answers wait for each
NEEDS = ("prediction_id", "person"), ("prediction_id", "measured_at"), ("score", "label")
COLUMNS = "`score` or `label`, with `prediction_id` or with `person` and `measured_at`"


@dataclass
class Labelled:
    recorded: int = 0
    repeated: int = 0  # already recorded, or given again further down
    corrections: list[int] = field(default_factory=list)  # lines that replaced another label
    unmatched: list[int] = field(default_factory=list)  # lines with no monitored answer, so far
    refused: list[dict[str, Any]] = field(default_factory=list)  # each a `line` and its `cause`


def label_from_file(workspace: Workspace, path: Path, order: Order | None = None) -> Labelled:
    ledger, faults, result = open_ledger(workspace), dict[int, str](), Labelled()
    try:
        table = read_table(File.at(path), *NEEDS, faults=faults)
    except NoHeaderError:
        raise InputError(f"{path} needs the columns {COLUMNS}") from None
    if not (table.rows or faults):
        raise InputError(f"{table.name} has no rows")
    order, latest = order or order_of(table.texts("measured_at")), dict[object, tuple[int, Label]]()
    with ledger.connect() as connection:
        for row, line in enumerate(table.lines):
            try:
                label = checked_label(connection, _label(table, row, order), workspace.settings.scale)
            except InputError as error:
                faults[line] = str(error)
            else:
                result.repeated += label.subject in latest
                latest[label.subject] = line, label
    for batch in batches(sorted(latest.values()), BATCH):
        with ledger.connect() as connection:
            standing = {line: standing_label(connection, label) for line, label in batch}
            if new := {line: label for line, label in batch if label != standing[line]}:
                add_labels(connection, list(new.values()))
                connection.commit()
            found = matched(connection, [label for _, label in batch])
        result.recorded, result.repeated = result.recorded + len(new), result.repeated + len(batch) - len(new)
        result.corrections += [line for line in new if standing[line]]
        result.unmatched += [line for line, label in batch if label.subject not in found]
    result.refused = [{"line": line, "cause": faults[line]} for line in sorted(faults)]
    return result


def _label(table: Table, row: int, order: Order | None) -> Label:
    fields: dict[str, object] = {}
    for key, text in zip(table.keys, table.rows[row], strict=True):
        if text and key in LabelBody.model_fields:
            try:
                fields[key] = _value(key, text, table.decimal_comma, order)
            except ValueError as fault:
                raise InputError(f"{key}: {fault}") from None
    try:
        return LabelBody.model_validate(fields).outcome()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])) from None


def _value(key: str, text: str, decimal_comma: bool, order: Order | None) -> object:
    if key == "measured_at":
        return date(text, order)
    if key == "label" and text.lower() in YES_OR_NO:
        return YES_OR_NO[text.lower()]
    if key in ("score", "label"):
        return None if math.isnan(value := number(text, decimal_comma)) else value
    return text.lower() if key == "prediction_id" else text
