"""Numbers and times as people and their tools write them."""

import math
import re
from collections.abc import Iterable

# `-1.#IND` is Visual C++'s NaN, and `#NAME?` is what Excel makes of `-Inf`.
MISSING = re.compile(r"|-|#?n/?a|[-+]?nan(\(ind\))?|null|none|-?1[.,]#(ind|qnan|inf)0*|#name\?")
NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf|infinity)")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
CLOCK = r"\d{1,4}(?::\d{1,2}){1,2}(?:[.,]\d{1,9})?"


def number(text: str, decimal_comma: bool) -> float:
    """NaN for a blank. The `ValueError` ends a sentence that begins with the cell's name."""
    cell = text.lower().replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(cell):
        if MISSING.fullmatch(cell):
            return math.nan
        raise ValueError(f"is {text[:40]!r}, which is not a plain number")
    if ("." if decimal_comma else ",") in cell and MAYBE_THOUSANDS.fullmatch(cell):
        raise ValueError(f"is {text!r}, which is ambiguous: remove thousands separators")
    return float(cell.replace(",", "."))


def seconds(text: str, decimal_comma: bool = False) -> float:
    """From a number of seconds, `MM:SS` or `HH:MM:SS`."""
    if not re.fullmatch(CLOCK, text):
        return number(text, decimal_comma)
    parts = reversed(text.replace(",", ".").split(":"))
    return round(math.fsum(float(part) * 60**place for place, part in enumerate(parts)), 9)


def has_decimal_commas(cells: Iterable[str], separator: str) -> bool:
    """Whether `1,234` is a decimal here: by the numbers that can be read one way only, or else by the separator."""
    marks = set()
    for cell in cells:
        if NUMBER.fullmatch(cell.lower()):
            if MAYBE_THOUSANDS.fullmatch(cell):
                marks.add(cell[-4])
            elif mark := re.search("[.,]", cell):
                return mark[0] == ","
    return separator == ";" and "," in marks
