"""For scikit-learn pipelines."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tenuto.voice import as_acoustics, check_bins
from tenuto_core.arrays import FloatArray
from tenuto_features.biomarkers.families import BINS, check_families, feature_names, features
from tenuto_features.voice import channel_order


class Biomarkers(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """From interviews, each as `tenuto.biomarkers` takes it, to a row of features for each.

    It learns the first interview's channels and nothing else. Later interviews' are matched to them by name.
    """

    def __init__(self, families: Sequence[str] | str = ("entropy",), bins: int = BINS) -> None:
        self.families, self.bins = families, bins

    def fit(self, X: Sequence[Any], y: Any = None) -> Self:
        self.families_, self.channels_ = check_families(self.families), as_acoustics(next(iter(X))).channels
        return self

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> FloatArray:
        interviews = list(X)  # `fit` would use up a generator's first
        return self.fit(interviews).transform(interviews)

    def transform(self, X: Iterable[Any]) -> FloatArray:
        check_is_fitted(self)
        rows = (voice.rows[:, channel_order(voice.channels, self.channels_)] for voice in map(as_acoustics, X))
        return np.stack([features(each, self.channels_, self.families_, check_bins(self.bins)) for each in rows])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(feature_names(self.channels_, self.families_), object)
