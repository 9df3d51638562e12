"""Utterances to vectors, with as little padding as possible."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from tokenizers import Tokenizer

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.errors import TenutoError

Batch = tuple[IntArray, IntArray]  # token ids and their mask, both (B, L)
WIDTH_STEP = 4  # tokens


@dataclass(frozen=True)
class Encoder:
    tokenizer: Tokenizer
    run: Callable[[list[Batch]], list[FloatArray]]  # a (B, D) array for each batch
    batch_tokens: int
    unit: bool  # whether vectors are scaled to length 1

    def embed(self, texts: Sequence[str]) -> FloatArray:
        """T texts, at least one -> (T, D).

        A text longer than the encoder's window is the mean of its windows, so that its end still counts.
        """
        position = {text: i for i, text in enumerate(dict.fromkeys(texts))}
        windows = [
            (owner, window.ids)
            for owner, encoding in enumerate(self.tokenizer.encode_batch_fast(list(position)))
            for window in (encoding, *encoding.overflowing)
        ]
        windows.sort(key=lambda window: -len(window[1]))
        owners, tokens = zip(*windows, strict=True)
        vectors = np.concatenate(self.run(list(batches(tokens, self.batch_tokens))))
        sums = np.zeros((len(position), vectors.shape[1]), np.float32)
        sizes = np.array([len(ids) for ids in tokens], np.float32)
        np.add.at(sums, list(owners), vectors * sizes[:, None])
        sums /= (np.linalg.norm(sums, axis=1) if self.unit else np.bincount(owners, sizes))[:, None]
        if not np.isfinite(sums).all():  # they would end as the lowest score, with an interval of no width
            raise TenutoError("the encoder gives no numbers for some text: choose another encoder")
        return sums[[position[text] for text in texts]]


def batches(longest_first: Sequence[list[int]], budget: int) -> Iterator[Batch]:
    """Runs of similar length, of at most `budget` tokens each with their padding.

    A text's padding depends on its own length alone. In bf16, padding to a batch-mate's would change its vector.
    """
    for width, run in groupby(longest_first, lambda row: -(-len(row) // WIDTH_STEP) * WIDTH_STEP):
        alike, size = list(run), max(1, budget // width)
        for rows in (alike[start : start + size] for start in range(0, len(alike), size)):
            ids, mask = np.zeros((2, len(rows), width), np.int64)
            for i, row in enumerate(rows):
                ids[i, : len(row)], mask[i, : len(row)] = row, 1
            yield ids, mask
