"""The compiled inner loop of reading frames.

General CSV readers spend three times as long on a number, and cannot skip the rows between a participant's turns.
"""

import numba
import numpy as np

from tenuto_core.arrays import FloatArray, IntArray

UNREAD = np.inf
NEWLINE, SPACE, QUOTE, PLUS, MINUS, ZERO, NINE, A, E, N = b'\n "+-09aen'
LOWER_CASE = 32  # the bit
MAX_EXPONENT = 99
POWERS = 10.0 ** np.arange(MAX_EXPONENT + 1)
ONE = np.uint64(1)  # positions are unsigned, which spares each look-up a test for a negative index


# With numba's runtime on, counting references to `text` would double the time.
@numba.njit(nogil=True, cache=True, _nrt=False)  # type: ignore[call-overload, untyped-decorator]
def scan(text: IntArray, starts: IntArray, slots: IntArray, separator: int, mark: int, out: FloatArray) -> None:
    """Read the line at each of `starts` into a row of `out`. Column c goes to `slots[c]`, unless that is negative.

    `text` must end in a newline. A cell that is not plainly a number, NaN or blank is marked `UNREAD`, and so is
    all of a row that has quotation marks or the wrong number of cells.
    """
    for row in range(len(starts)):
        at, regular = np.uint64(starts[row]), True
        for column in range(len(slots)):
            value, at = _number(text, at, mark)
            while text[at] != separator and text[at] != NEWLINE:
                regular &= text[at] != QUOTE
                value, at = value if text[at] == SPACE else UNREAD, at + ONE
            if slots[column] >= 0:
                out[row, slots[column]] = value
            if text[at] == separator:
                at += ONE
            elif column < len(slots) - 1:
                regular = False
        if not regular or text[at] != NEWLINE:
            out[row] = UNREAD


@numba.njit(inline="always")
def _number(text: IntArray, at: np.uint64, mark: int) -> tuple[float, np.uint64]:
    """The number that starts here, and where it ends."""
    while text[at] == SPACE:
        at += ONE
    if text[at] | LOWER_CASE == N and text[at + ONE] | LOWER_CASE == A and text[at + ONE + ONE] | LOWER_CASE == N:
        return np.nan, at + ONE + ONE + ONE
    start, negative = at, text[at] == MINUS
    value, digits, at = _digits(text, at + np.uint64(negative), 0.0)
    places = 0
    if text[at] == mark:
        value, places, at = _digits(text, at + ONE, value)
    if digits + places == 0:
        return np.nan, start
    exponent = float(-places)
    if text[at] | LOWER_CASE == E:
        sign = text[at + ONE]
        power, digits, at = _digits(text, at + ONE + np.uint64((sign == MINUS) | (sign == PLUS)), 0.0)
        exponent += UNREAD if digits == 0 else -power if sign == MINUS else power
    if abs(exponent) > MAX_EXPONENT:
        return UNREAD, at
    value *= 1 - 2 * negative
    return value / POWERS[int(-exponent)] if exponent <= 0 else value * POWERS[int(exponent)], at


@numba.njit(inline="always")
def _digits(text: IntArray, at: np.uint64, value: float) -> tuple[float, int, np.uint64]:
    """`value` with the digits that start here put after it, how many they are, and where they end."""
    count = 0
    while ZERO <= text[at] <= NINE:
        value, count, at = 10 * value + (np.int64(text[at]) - ZERO), count + 1, at + ONE
    return value, count, at
