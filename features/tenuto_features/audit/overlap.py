"""How much two interviews share, by their short runs of words or of voice values."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

import numpy as np
from scipy.sparse import csr_array

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import count_words, tokens

RUN = 4  # words or values in a row; four half-precision values fill one 64-bit integer
MIN_RUNS = 20  # two people can give the same short answers
MIN_SHARED = 0.5  # of the shorter interview's runs, besides stock ones
STOCK = 5  # a run in more interviews than this is a stock phrase, and no sign of copying
CHANNELS = 16  # compared
NO_RUNS = np.empty(0, np.int64)


def word_runs(record: Record) -> IntArray:
    """In order, of the participant's words."""
    text = " ".join(turn.text for turn in record.interview.turns)
    if count_words(text) < MIN_RUNS + RUN:
        return NO_RUNS
    words = tokens(text)
    return np.fromiter(map(hash, zip(*(words[i:] for i in range(RUN)), strict=False)), np.int64)


def covered(first: IntArray, second: IntArray) -> float:
    """The share of the shorter text's words that lie in a run which the longer has too."""
    shorter, longer = sorted((first, second), key=len)
    return float((np.convolve(np.isin(shorter, longer), np.ones(RUN)) > 0).mean())


def in_order(first: IntArray, second: IntArray) -> int:
    """How many runs two texts have in the same order."""
    return sum(block.size for block in SequenceMatcher(None, first.tolist(), second.tolist()).get_matching_blocks())


def voice_runs(record: Record, rows: FloatArray) -> IntArray:
    """Down each channel, to about three digits, so that a copy saved with fewer digits or rows still matches."""
    if len(rows) < RUN:
        return NO_RUNS
    order = np.argsort([channel.casefold() for channel in record.channels])
    with np.errstate(over="ignore"):
        values = rows[:, order[:: -(-len(order) // CHANNELS)]].astype(np.float16)
    runs = np.lib.stride_tricks.sliding_window_view(values, RUN, axis=0).reshape(-1, RUN)
    runs = runs[np.isfinite(runs).all(1)]
    telling = (np.diff(np.sort(runs.view(np.int16))) != 0).all(1) & (runs % 1 != 0).any(1)  # not counts or constants
    found = np.unique(np.ascontiguousarray(runs[telling]).view(np.int64))
    return found if len(found) >= MIN_RUNS else NO_RUNS


def near(runs: Sequence[IntArray]) -> dict[tuple[int, int], int]:
    """The pairs that share many runs, and how many. With no stock runs, the work grows only as the corpus does."""
    distinct = [np.unique(each) for each in runs]
    if not any(map(len, distinct)):
        return {}
    _, run, holders = np.unique(np.concatenate(distinct), return_inverse=True, return_counts=True)
    owner, rare = np.repeat(np.arange(len(runs)), list(map(len, distinct))), holders[run] <= STOCK
    sizes, rare = np.bincount(owner[rare], minlength=len(runs)), rare & (holders[run] > 1)
    has = csr_array((np.ones(rare.sum(), np.int32), (owner[rare], run[rare])), (len(runs), len(holders)))
    shared = (has @ has.T).tocoo()
    enough = np.maximum(MIN_SHARED * np.minimum(sizes[shared.row], sizes[shared.col]), MIN_RUNS / 2)
    found = (shared.row < shared.col) & (shared.data >= enough)
    return {(a, b): count for a, b, count in np.column_stack([shared.row, shared.col, shared.data])[found].tolist()}


def equal(keys: Sequence[Hashable]) -> list[tuple[int, int]]:
    first: dict[Hashable, int] = {}
    return [(first[key], i) for i, key in enumerate(keys) if key and first.setdefault(key, i) != i]
