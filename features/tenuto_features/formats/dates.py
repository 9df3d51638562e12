"""Dates as people and their spreadsheets write them. A time with no zone is UTC."""

import re
import warnings
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from dateutil import parser

Order = Literal["dmy", "mdy"]
DAY_AND_MONTH = re.compile(r"(?<![\d:])(?<!\d[./-])(\d{1,2})[ ./-]+(\d{1,2})[ ./-]+(?:\d{4}|\d{2})(?![\d:])")
UNSAID = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # a whole date gives one result with both


def order_of(cells: Iterable[str]) -> Order | None:
    """By the dates that can be read one way only, if they agree."""
    pairs = [(int(found[1]), int(found[2])) for cell in cells if (found := DAY_AND_MONTH.search(cell))]
    orders: set[Order] = {"dmy" if a > b else "mdy" for a, b in pairs if 1 <= min(a, b) <= 12 < max(a, b) <= 31}
    return orders.pop() if len(orders) == 1 else None


def date(text: str, order: Order | None) -> datetime:
    """The `ValueError` ends a sentence that begins with the cell's name."""
    found = DAY_AND_MONTH.search(text)
    if found and not order and int(found[1]) != int(found[2]) and max(int(found[1]), int(found[2])) <= 12:
        raise ValueError(f"is {text[:40]!r}, which is ambiguous: give --dates dmy or --dates mdy")
    if found and order and int(found[1 + order.index("m")]) > 12:
        raise ValueError(f"is {text[:40]!r}, which is no date in the order {order}")
    day_first = bool(found) and order == "dmy"
    try:
        with warnings.catch_warnings(action="ignore"):  # of a zone's name that it does not know
            one, other = (parser.parse(text, default=unsaid, dayfirst=day_first) for unsaid in UNSAID)
        one.utcoffset()  # which may be out of range
        if one == other and not re.fullmatch(r"\d{1,7}([.,]\d*)?", text):  # a spreadsheet's count of days
            return one
    except ValueError, OverflowError:
        pass
    raise ValueError(f"is {text[:40]!r}, which is no date: write it like 2026-01-31")
