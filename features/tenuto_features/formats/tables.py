"""Delimited text as people save it: any common separator, decimal commas, a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed
from tenuto_core.interview import MAX_CHANNELS
from tenuto_features.formats.files import HEAD_LINES, MAX_TABLE_BYTES, File
from tenuto_features.formats.numbers import has_decimal_commas, number

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",\t;|"
TOTALS = ("total", "totals", "grand total")  # the row that a spreadsheet adds below
TEXT = ("text", "value", "transcript")


class NoHeaderError(InputError):
    """The file lacks a column that is needed."""


@dataclass(frozen=True)
class Table:
    """Cells as text, so that an id `007` and an utterance `NA` stay what they are."""

    name: str
    header: list[str]
    keys: list[str]  # the header, in lower case and with underscores for spaces
    rows: list[list[str]]
    lines: list[int]
    decimal_comma: bool

    def find(self, *keys: str) -> str | None:
        """The first of these columns that the table has."""
        return next((key for key in keys if key in self.keys), None)

    def texts(self, key: str | None) -> list[str]:
        """A column, or blanks if there is no such column."""
        if key is None or key not in self.keys:
            return [""] * len(self.rows)
        position = self.keys.index(key)
        return [row[position] for row in self.rows]

    def numbers(self, key: str | None, parse: Callable[[str, bool], float] = number) -> FloatArray:
        """A column, with NaN for blanks."""
        numbers = np.empty(len(self.rows))
        for row, text in enumerate(self.texts(key)):
            try:
                numbers[row] = parse(text, self.decimal_comma)
            except ValueError as fault:
                raise self.error(row, f"`{key}` {fault}") from None
        return numbers

    def by_id(self) -> dict[str, Table]:
        groups: dict[str, Table] = {}
        for row, name in enumerate(self.texts("id")):
            if not name:
                raise self.error(row, "`id` is blank")
            if name not in groups:
                groups[name] = replace(self, rows=[], lines=[])
            groups[name].rows.append(self.rows[row])
            groups[name].lines.append(self.lines[row])
        return groups

    def only(self, row: int) -> Table:
        return replace(self, rows=[self.rows[row]], lines=[self.lines[row]])

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[row]}: {cause}")


def read_table(file: File, *needs: Collection[str], faults: dict[int, str] | None = None) -> Table:
    """A row with the wrong number of fields is an error or, given `faults`, is left out and noted there by its line."""
    return parse_table(file.text(MAX_TABLE_BYTES), file.name, *needs, faults=faults)


def parse_table(text: str, name: str, *needs: Collection[str], faults: dict[int, str] | None = None) -> Table:
    start, separator = find_header(io.StringIO(text), name, *needs)
    found = records(islice(io.StringIO(text), start, None), name, separator, start + 1)
    _, header = next(found)
    header = checked_header(header, name, start + 1)
    named = [position for position, cell in enumerate(header) if cell]  # an index column has no name
    fewest = len(header) - (key_of(header[-1]) in TEXT)  # editors trim the tab before an empty text

    rows, lines = [], []
    for line, cells in found:
        try:
            check_fields(cells, fewest, len(header), name, line)
        except InputError as error:
            if faults is None:
                raise
            faults[line] = str(error).rpartition(": ")[-1]
            continue
        if cells[: len(header)] != header:  # files joined end to end repeat it
            rows.append([cells[i] if i < len(cells) else "" for i in named])
            lines.append(line)
    if len(rows) > 1 and key_of(header[named[0]]) not in TEXT and rows[-1][0].casefold() in TOTALS:
        del rows[-1], lines[-1]
    names, decimal_comma = [header[i] for i in named], has_decimal_commas(chain(*rows[:1000]), separator)
    return Table(name, names, list(map(key_of, names)), rows, lines, decimal_comma)


def key_of(name: str) -> str:
    return "_".join(name.casefold().split())


def find_header(lines: Iterable[str], name: str, *needs: Collection[str]) -> tuple[int, str]:
    """The lines above the header, and its separator.

    The header is the first line with one column from each of `needs`, or with no needs, with two names.
    """
    for above, line in enumerate(islice(lines, HEAD_LINES)):
        splits = {sep: _keys(line, sep) for sep in SEPARATORS}
        separator, keys = max(splits.items(), key=lambda split: len(split[1]))
        if all(keys.intersection(need) for need in needs) if needs else len(keys) > 1:
            return above, separator
    columns = " and ".join(f"`{next(iter(need))}`" for need in needs) or "two or more column names"
    raise NoHeaderError(f"{name}: found no header with {columns}")


def header_keys(file: File, *needs: Collection[str]) -> set[str]:
    """Without reading the rest of the file. Empty if it has no such header."""
    try:
        above, separator = find_header(file.head, file.name, *needs)
    except NoHeaderError:
        return set()
    return _keys(file.head[above], separator)


def _keys(line: str, separator: str) -> set[str]:
    return {key_of(cell.strip(' "\n')) for cell in line.split(separator)} - {""}


def checked_header(cells: list[str], name: str, line: int) -> list[str]:
    """Without the blank cells that a spreadsheet adds at its end."""
    if sum(map(bool, cells)) > MAX_CHANNELS:
        raise InputError(f"{name} is over the limit of {MAX_CHANNELS:,} columns")
    if repeated := [key for key, count in Counter(map(key_of, filter(None, cells))).items() if count > 1]:
        raise InputError(f"{name}, line {line}: columns named twice: {listed(repeated)}")
    return cells[: max(i for i, cell in enumerate(cells) if cell) + 1]


def check_fields(cells: list[str], fewest: int, expected: int, name: str, line: int) -> None:
    if any(cells[expected:]) or len(cells) < fewest:
        raise InputError(f"{name}, line {line}: {len(cells)} fields, {expected} expected")


def records(lines: Iterable[str], name: str, separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line that it starts on. `first` is the number of the first line."""
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    reader, line = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True), first
    try:
        for cells in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("one cell runs over several rows")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}; look for a stray quotation mark") from None
