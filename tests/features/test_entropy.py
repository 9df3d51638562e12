import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from tenuto_features.biomarkers.entropy import shannon_entropy


@given(st.integers(0, 10_000), st.integers(2, 200), st.integers(2, 20))
def test_it_is_the_entropy_of_a_histogram(seed, length, bins):
    random = np.random.default_rng(seed)
    rows = np.column_stack(
        [random.normal(size=length), random.integers(0, 21, length), random.exponential(1e6, length)]
    )
    expected = [entropy(np.histogram(channel, bins)[0]) for channel in rows.T]
    assert shannon_entropy(rows, bins) == pytest.approx(expected)
    with_gaps = np.insert(rows, [0, 1, 1], [[np.nan], [np.inf], [-np.inf]], axis=0)
    assert shannon_entropy(with_gaps, bins) == pytest.approx(expected)


def test_constant_and_empty_channels():
    rows = np.array([[5, 0, 0.3, np.nan], [5, 0, 0.1 + 0.2, np.nan]])
    np.testing.assert_array_equal(shannon_entropy(rows), [0, 0, 0, np.nan])
    assert np.isnan(shannon_entropy(np.empty((0, 2)))).all()
