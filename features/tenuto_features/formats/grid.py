"""Many rows of numbers, a block at a time. Plain cells are read by `scan`, and any other as in a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.errors import InputError
from tenuto_core.parallel import on_threads
from tenuto_features.formats.files import File
from tenuto_features.formats.numbers import has_decimal_commas, number
from tenuto_features.formats.tables import check_fields, records

MAX_FRAMES = 2_000_000  # five and a half hours, at 100 a second
MAX_HOLLOW = 10  # rows; so few move the times by no more than a tenth of a second
BLOCK = 2**21  # bytes
SAMPLE = 50  # rows of a block that decide its decimal mark
BLANK = b' \t\n,;|"'
IS_BLANK = np.array([code in BLANK for code in range(256)])


@dataclass(frozen=True, eq=False)
class Block:
    data: bytes
    starts: IntArray  # of each row that is not empty
    lines: IntArray  # its number in the file
    hollow: list[int]  # the lines that have separators and nothing else


@dataclass(frozen=True)
class Grid:
    file: File
    header: Sequence[str]
    separator: str
    above: int  # lines before the first row

    def timed(self, columns: Sequence[int]) -> tuple[FloatArray, IntArray]:
        """These columns of every row, with NaN for blanks, and each row's line: (F, C) and (F,)."""
        parts = on_threads(lambda block: (self._parse(block, columns, np.float64), block.lines), self._blocks())
        values, lines = map(np.concatenate, zip(*parts, strict=True))
        return values, lines

    def untimed(self, keep: NDArray[np.bool]) -> FloatArray:
        """The rows that `keep` marks, of `MAX_FRAMES`."""
        columns = range(len(self.header))
        return np.concatenate(list(on_threads(lambda block: self._parse(block, columns, np.float32), self._kept(keep))))

    def _kept(self, keep: NDArray[np.bool]) -> Iterator[Block]:
        """Only its place gives a row's time, so empty rows matter."""
        rows, hollow = 0, []
        for block in self._blocks():
            kept, rows = keep[rows : rows + len(block.starts)], rows + len(block.starts)
            yield replace(block, starts=block.starts[kept], lines=block.lines[kept])
            hollow += block.hollow
            if len(hollow) > MAX_HOLLOW and hollow[MAX_HOLLOW] < block.lines.max(initial=0):
                raise InputError(
                    f"{self.file.name}, line {hollow[0]}: many rows are empty, and a frame's place gives its time: "
                    "remove them, or fill them with NaN if they are frames"
                )

    def cells(self, text: str, line: int) -> list[str]:
        """One row, checked against the header."""
        _, cells = next(records([text], self.file.name, self.separator, line), (line, []))
        check_fields(cells, len(self.header), len(self.header), self.file.name, line)
        return cells

    def _blocks(self) -> Iterator[Block]:
        seen, rows = 0, 0
        for data in self.file.blocks(BLOCK):
            codes = np.frombuffer(data, np.uint8)
            ends = codes == ord("\n")
            if seen + np.count_nonzero(ends) > MAX_FRAMES:
                raise InputError(f"{self.file.name} is over the limit of {MAX_FRAMES:,} frames")
            edges = np.append(0, np.flatnonzero(ends) + 1)
            lines, filled, hollow = seen + np.arange(1, len(edges)), ~IS_BLANK[codes[edges[:-1]]], []
            for i in np.flatnonzero(~filled):
                filled[i] = bool((row := data[edges[i] : edges[i + 1]]).strip(BLANK))
                if not filled[i] and self.separator.encode() in row:
                    hollow.append(lines[i])
            filled &= lines > self.above
            yield Block(data, edges[:-1][filled], lines[filled], hollow)
            seen, rows = seen + len(filled), rows + filled.sum()
        if not rows:
            raise InputError(f"{self.file.name} has no frames")

    def _parse(self, block: Block, columns: Sequence[int], dtype: DTypeLike) -> FloatArray:
        from tenuto_features.formats.scan import UNREAD, scan

        data, starts, lines = block.data, block.starts, block.lines

        def cells(row: int) -> list[str]:
            return self.cells(
                data[starts[row] : data.index(b"\n", starts[row])].decode(errors="replace"), int(lines[row])
            )

        comma = has_decimal_commas(chain.from_iterable(map(cells, range(min(len(starts), SAMPLE)))), self.separator)
        mark = "," if comma and self.separator != "," else "."
        slots, values = np.full(len(self.header), -1), np.empty((len(starts), len(columns)), dtype)
        slots[list(columns)] = range(len(columns))
        scan(np.frombuffer(data, np.uint8), starts, slots, ord(self.separator), ord(mark), values)
        for row in np.unique(np.flatnonzero(values == UNREAD) // len(columns)).tolist():
            texts = cells(row)
            for i in np.flatnonzero(values[row] == UNREAD).tolist():
                try:
                    with np.errstate(over="ignore"):
                        values[row, i] = number(texts[columns[i]], comma)
                except ValueError as fault:
                    raise InputError(
                        f"{self.file.name}, line {lines[row]}: `{self.header[columns[i]]}` {fault}"
                    ) from None
        return values
