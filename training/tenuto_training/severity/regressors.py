"""The linear members. Each scores an utterance alone, and an interview by the weighted mean of its utterances."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_features.text.grams import BITS
from tenuto_training.severity.speech import Speech


@dataclass(frozen=True, eq=False)
class Basis:
    """Three views of an utterance: its embedding, its nearness to landmarks, and its wording."""

    landmarks: FloatArray  # unit vectors, each the mean of several people's: (M, D)
    sharpness: FloatArray  # of the RBF kernel: (1,)
    buckets: IntArray  # the hashed runs of characters that several people used: (V,)
    rarity: FloatArray  # their inverse frequency: (V,)

    @cached_property
    def _columns(self) -> IntArray:
        """Each hash's place among the buckets, or -1. Every text has one of them: the space around its words."""
        columns = np.full(1 << BITS, -1, np.int32)
        columns[self.buckets] = np.arange(len(self.buckets))
        return columns

    def nearness(self, vectors: FloatArray) -> FloatArray:
        """(T, D) -> (T, M)."""
        return np.asarray(np.exp(self.sharpness * (vectors @ self.landmarks.T - 1)))

    def views(self, vectors: FloatArray, grams: csr_array) -> list[Any]:
        """(T, D), (T, M) and a sparse (T, V)."""
        columns = self._columns[grams.indices]
        values = np.where(columns < 0, 0, self.rarity[columns])
        values /= np.repeat(np.sqrt(np.add.reduceat(values**2, grams.indptr[:-1])), np.diff(grams.indptr))
        wording = csr_array((values, columns.clip(0), grams.indptr), (grams.shape[0], len(self.buckets)))
        return [vectors, self.nearness(vectors), wording]


@dataclass(frozen=True, eq=False)
class Regressors(Basis):
    coefficients: FloatArray  # of each view in turn: (D + M + V,)
    intercepts: FloatArray  # (3,)

    def __call__(self, speech: Speech, scores: FloatArray | None = None) -> FloatArray:
        """Each view's estimate of the standardised score after each utterance: (T, 3). `scores` are from `each`."""
        scores = self.each(speech.vectors, speech.grams) if scores is None else scores
        weights = speech.weights[:, None].astype(np.float64)
        return np.asarray((weights * scores).cumsum(0) / weights.cumsum(0) + self.intercepts)

    def each(self, vectors: FloatArray, grams: csr_array) -> FloatArray:
        """Of each utterance alone: (T, 3)."""
        views = self.views(vectors, grams)
        parts = np.split(self.coefficients, np.cumsum([view.shape[1] for view in views[:-1]]))
        return np.column_stack([view @ part for view, part in zip(views, parts, strict=True)])
