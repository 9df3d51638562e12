"""The paper's Tables 6 and 7 follow from the means and deviations of its Table 1."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tenuto_training.paper.experiment import Experiment
from tenuto_training.paper.results import compared
from tenuto_training.paper.significance import Sample, below, stars, welch
from tenuto_training.sweep.files import read_sweep

PUBLISHED = Experiment(**read_sweep("paper-main")[1]).published
# t and p, against each earlier system in turn
TABLE_6 = {
    ("daic-woz", "seq-to-one, mean", "test_mae"): [-0.693, 0.280, -4.734, 0.021, -16.512, 0.002, -15.358, 0.002],
    ("daic-woz", "seq-to-one, cls", "test_rmse"): [-0.505, 0.332, -2.165, 0.081, -9.815, 0.005, -8.227, 0.007],
    ("e-daic", "seq-to-seq, mean", "test_mae"): [-16.021, 0.002, -0.433, 0.354, -17.754, 0.002, -7.361, 0.009],
    ("e-daic", "seq-to-seq, mean", "test_rmse"): [-2.507, 0.065, -0.638, 0.294, -3.874, 0.030, -0.957, 0.220],
}
# t and p for each pair, by MAE and then by RMSE
TABLE_7 = {
    "daic-woz": [
        *(-0.791, 0.491, 0.612, 0.580, -0.839, 0.459, 1.143, 0.358, 0.102, 0.924, -1.309, 0.297),
        *(-0.293, 0.790, -0.238, 0.828, -0.747, 0.525, 0.046, 0.966, -0.503, 0.647, -0.538, 0.626),
    ],
    "e-daic": [
        *(-0.594, 0.591, -1.379, 0.300, 8.927, 0.001, -1.314, 0.319, 12.124, 0.000, 2.521, 0.126),
        *(-1.816, 0.158, -1.193, 0.351, 3.062, 0.071, -0.900, 0.462, 3.880, 0.053, 2.349, 0.111),
    ],
}


def as_ours(corpus):
    rows = [
        {"name": name, "figures": {key: {"mean": mean, "sd": sd, "n": 3} for key, (mean, sd) in figures.items()}}
        for name, figures in PUBLISHED[corpus].rows.items()
    ]
    return compared(rows, {}, PUBLISHED[corpus], None)


@pytest.mark.parametrize(("corpus", "row", "metric"), TABLE_6)
def test_table_6(corpus, row, metric):
    sample = Sample(*PUBLISHED[corpus].rows[row][metric], 3)
    tests = [below(sample, figures[metric]) for figures in PUBLISHED[corpus].systems.values()]
    assert [round(value, 3) for test in tests for value in (test.t, test.p)] == TABLE_6[corpus, row, metric]


@pytest.mark.parametrize("corpus", TABLE_7)
def test_table_7(corpus):
    assert [round(test[key], 3) for test in as_ours(corpus)["between_rows"] for key in "tp"] == TABLE_7[corpus]


def test_the_row_that_is_best_on_dev_is_the_one_tested():
    result = as_ours("e-daic")
    expected = [value for metric in ("test_mae", "test_rmse") for value in TABLE_6["e-daic", result["best"], metric]]
    assert [round(test[key], 3) for test in result["against_baselines"] for key in "tp"] == expected


@given(*[st.builds(Sample, st.floats(0, 9), st.floats(0.01, 2), st.integers(2, 9))] * 2)
def test_welch_agrees_with_scipy(a, b):
    expected = stats.ttest_ind_from_stats(a.mean, a.sd, a.n, b.mean, b.sd, b.n, equal_var=False)
    assert (welch(a, b).t, welch(a, b).p) == pytest.approx(tuple(expected))


def test_stars_follow_the_p_value_and_runs_that_do_not_vary_give_no_test():
    assert [stars(p) for p in (0.0005, 0.002, 0.021, 0.081, 0.28)] == ["***", "**", "*", "†", "ns"]
    single, constant = Sample(1, None, 1), Sample(1, 0, 3)
    assert [below(single, 2), below(constant, 2), welch(single, constant), welch(constant, constant)] == [None] * 4
