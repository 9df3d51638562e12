"""Which runs of characters each utterance holds. They tell apart wordings that an encoder takes for the same."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from tenuto_features.text.language import tokens

LONGEST = 5  # characters
BITS = 20
MIXER = np.uint64(0x9E3779B97F4A7C15)


def character_grams(texts: Sequence[str]) -> csr_array:
    """A 1 for each hashed run that a text has: T texts -> (T, 2^20).

    Case and punctuation are dropped, since they are the transcriber's and not the speaker's.
    """
    plain = [f" {' '.join(tokens(text))} " for text in texts]
    codes = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(plain)), [len(text) for text in plain])
    hashes, cells = np.zeros(len(codes), np.uint64), []
    for reach in range(min(LONGEST, len(codes))):
        count = len(codes) - reach
        hashes = ((hashes[:count] >> 7) + codes[reach:]) * MIXER
        within = owners[:count] == owners[reach:]
        cells.append((owners[:count] << BITS | (hashes >> 64 - BITS).astype(np.int64))[within])
    ordered = np.sort(np.concatenate(cells))  # `np.unique` hashes, which takes ten times as long
    rows, columns = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], 1 << BITS)
    indices = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((np.ones(len(rows), np.float32), indices), shape=(len(plain), 1 << BITS))
