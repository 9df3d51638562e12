"""Utterances to unit vectors, with as little padding as possible."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from tenuto_core.arrays import FloatArray, IntArray

Batch = tuple[IntArray, IntArray]  # token ids and their mask, both (B, L)


@dataclass(frozen=True)
class Encoder:
    tokenizer: Tokenizer
    run: Callable[[list[Batch]], list[FloatArray]]  # a (B, D) array for each batch
    batch_tokens: int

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
        np.add.at(sums, list(owners), vectors * np.array([[len(ids)] for ids in tokens], np.float32))
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums[[position[text] for text in texts]]


def batches(longest_first: Sequence[list[int]], budget: int) -> Iterator[Batch]:
    """Runs of similar length, of about `budget` tokens each with their padding."""
    start = 0
    while start < len(longest_first):
        width = len(longest_first[start])
        rows = longest_first[start : start + max(1, budget // width)]
        ids, mask = np.zeros((2, len(rows), width), np.int64)
        for i, row in enumerate(rows):
            ids[i, : len(row)], mask[i, : len(row)] = row, 1
        yield ids, mask
        start += len(rows)
