"""Delimited text as people save it: any common separator, decimal commas, a title above the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import chardet
import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import InputError, listed

MAX_FILE_BYTES = 500_000_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "cp949", "gb18030")  # what Windows saves
SEPARATORS = ",\t;|"
HEADER_WITHIN = 20  # lines
MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class NoHeaderError(InputError):
    """The file lacks a column that is needed."""


@dataclass(frozen=True)
class Table:
    """Cells as text, so that an id `007` and an utterance `NA` stay what they are."""

    name: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    decimal_comma: bool

    @property
    def keys(self) -> list[str]:
        return [_key(name) for name in self.header]

    def find(self, *keys: str) -> str | None:
        """The first of these columns that the table has."""
        return next((key for key in keys if key in self.keys), None)

    def texts(self, key: str | None) -> list[str]:
        """A column, or blanks if there is no such column."""
        if key is None or key not in self.keys:
            return [""] * len(self.rows)
        position = self.keys.index(key)
        return [row[position] for row in self.rows]

    def numbers(self, key: str | None) -> FloatArray:
        """A column, with NaN for blanks."""
        numbers = np.full(len(self.rows), np.nan)
        for row, text in enumerate(self.texts(key)):
            cell = text.lower().replace("\N{MINUS SIGN}", "-")
            if cell in MISSING:
                continue
            if not NUMBER.fullmatch(cell):
                raise self.error(row, f"`{key}` is {text[:40]!r}, which is not a plain number")
            if ("." if self.decimal_comma else ",") in cell and MAYBE_THOUSANDS.fullmatch(cell):
                raise self.error(row, f"`{key}` is {text!r}, which is ambiguous: remove thousands separators")
            numbers[row] = float(cell.replace(",", "."))
        return numbers

    def by_id(self) -> dict[str, "Table"]:
        groups: dict[str, Table] = {}
        for row, name in enumerate(self.texts("id")):
            if not name:
                raise self.error(row, "`id` is blank")
            if name not in groups:
                groups[name] = replace(self, rows=[], lines=[])
            groups[name].rows.append(self.rows[row])
            groups[name].lines.append(self.lines[row])
        return groups

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[row]}: {cause}")


def read_file(path: Path) -> bytes:
    try:
        check_size(str(path), path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES // 1_000_000} MB")


def read_table(path: Path, *needs: Collection[str]) -> Table:
    return parse_table(read_file(path), str(path), *needs)


def parse_table(data: bytes, name: str, *needs: Collection[str], short_rows: bool = False) -> Table:
    """The header is the first line with one column from each of `needs`, or with no needs, with two names."""
    stream = io.StringIO(_decode(data, name), newline=None)
    start, separator = _find_header(stream, name, needs)
    records = _records(stream, name, separator, start)
    _, header = next(records)
    while not header[-1]:
        header.pop()
    named = [position for position, cell in enumerate(header) if cell]  # an index column has no name
    if repeated := [key for key, count in Counter(_key(header[i]) for i in named).items() if count > 1]:
        raise InputError(f"{name}, line {start + 1}: columns named twice: {listed(repeated)}")

    rows, lines = [], []
    for line, cells in records:
        if any(cells[len(header) :]) or (len(cells) < len(header) and not short_rows):
            raise InputError(f"{name}, line {line}: {len(cells)} fields, {len(header)} expected")
        if cells[: len(header)] != header:  # files joined end to end repeat it
            rows.append([cells[i] if i < len(cells) else "" for i in named])
            lines.append(line)
    return Table(name, [header[i] for i in named], rows, lines, _has_decimal_commas(rows, separator))


def _decode(data: bytes, name: str) -> str:
    try:
        return data.decode(chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"] or "")
    except (LookupError, UnicodeDecodeError):
        raise InputError(f"{name} is not text that can be read: save it as CSV in UTF-8") from None


def _key(name: str) -> str:
    return re.sub(r"\s+", "_", name.strip().casefold())


def _find_header(stream: io.StringIO, name: str, needs: tuple[Collection[str], ...]) -> tuple[int, str]:
    for number, line in enumerate(islice(stream, HEADER_WITHIN)):
        splits = {sep: {_key(cell.strip(' "\n')) for cell in line.split(sep)} - {""} for sep in SEPARATORS}
        separator, keys = max(splits.items(), key=lambda split: len(split[1]))
        if all(keys.intersection(need) for need in needs) if needs else len(keys) > 1:
            return number, separator
    columns = " and ".join(f"`{next(iter(need))}`" for need in needs) or "two or more column names"
    raise NoHeaderError(f"{name}: found no header with {columns}")


def _records(stream: io.StringIO, name: str, separator: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line that it starts on."""
    stream.seek(0)
    reader = csv.reader(
        map(_trim, islice(stream, start, None)), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = start + 1
    try:
        for cells in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("one cell runs over several rows")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}; look for a stray quotation mark") from None


def _trim(line: str) -> str:
    return line.rstrip(" \n") + "\n"


def _has_decimal_commas(rows: list[list[str]], separator: str) -> bool:
    """Whether `1,234` is a decimal here: by the numbers that can be read one way only, or else by the separator."""
    marks = set()
    for cell in (cell for row in rows[:1000] for cell in row):
        if NUMBER.fullmatch(cell.lower()):
            if not MAYBE_THOUSANDS.fullmatch(cell):
                if mark := re.search("[.,]", cell):
                    return mark[0] == ","
            else:
                marks.add(cell[-4])
    return separator == ";" and "," in marks
