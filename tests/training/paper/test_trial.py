import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from planted import text_examples
from tenuto_training.paper.evaluation import Evaluation
from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.trial import Task, fit_recipe

EXAMPLES = text_examples(100, signal=2)
QUICK = {"hidden": 8, "layers": 1, "epochs": 8, "learning_rate": 0.02}


def fit(seed=0, examples=EXAMPLES, spoil=0, **settings):
    splits, observed = np.array([2 if e.test else e.dev for e in examples]), np.array([e.target for e in examples])
    rows, lengths = np.concatenate([e.features for e in examples]), np.array([len(e.texts) for e in examples])
    task, curves = (
        Task({(None, "mean"): rows}, lengths, np.where(splits == 2, observed * (1 - spoil), observed), splits, 25),
        [],
    )
    return fit_recipe(task, QUICK | settings, seed, curves.append), curves[:-1]


@pytest.mark.parametrize("output", ["one", "sequence"])
@pytest.mark.parametrize("loss", ["gaussian", "student_t", "mse", "mae"])
def test_each_model_learns(output, loss):
    result, _ = fit(output=output, loss=loss)
    truth = np.array([example.target for example in EXAMPLES if example.test])
    assert result["test_mae"] < 0.8 * np.abs(truth - np.median(truth)).mean()
    assert ("test_nll" in result) == (loss in ("gaussian", "student_t"))
    np.testing.assert_allclose(result["probabilities"].sum(1), 1)


def test_a_seed_decides_the_result_and_the_test_scores_decide_nothing():
    first, again, other = fit()[0], fit(spoil=1)[0], fit(seed=1)[0]
    assert np.array_equal(first["probabilities"], again["probabilities"])
    assert not np.array_equal(first["probabilities"], other["probabilities"])


def test_the_rate_follows_a_cosine_and_the_best_epoch_on_dev_is_kept():
    result, curves = fit(examples=text_examples(50, signal=0), epochs=50, patience=3)
    errors = [point["dev_mae"] for point in curves]
    assert len(curves) - 3 == result["best_epoch"] == np.argmin(errors) + 1
    assert result["dev_mae"] == min(errors)
    cosine = 0.01 + 0.01 * (1 + np.cos(np.pi * np.arange(len(curves)) / 50)) / 2
    assert [point["learning_rate"] for point in curves] == pytest.approx(cosine)


def test_divergence_is_an_error():
    with pytest.raises(FloatingPointError):
        fit(learning_rate=1e30)


@pytest.mark.parametrize(
    ("loss", "law"), [("gaussian", stats.norm(2, 0.5)), ("student_t", stats.t(4, 2, 0.5)), ("mse", stats.norm(2, 0.3))]
)
def test_quantiles_are_mapped_back_from_log_space(loss, law):
    outputs = [np.array([[0, 0, 9], [2, np.log(0.5), 4]])]
    evaluation = Evaluation(np.array([5]), 25, Recipe(loss=loss))
    below = evaluation.probabilities(outputs, deviation=0.3)[0].cumsum()
    np.testing.assert_allclose(below, np.r_[law.cdf(np.log1p(np.arange(24) + 0.5)), 1])
    assert evaluation.figures(outputs, 0.3)["mae"] == pytest.approx((5 + np.expm1(2) - 5) / 2)
    if loss != "mse":
        assert evaluation.figures([outputs[0][1:]], 0.3)["nll"] == pytest.approx(-law.logpdf(np.log1p(5)))


def test_a_long_interview_counts_no_more_than_a_short_one():
    outputs = [np.zeros((9, 3)), np.zeros((1, 3))]
    assert Evaluation(np.array([2, 10]), 25, Recipe()).error(outputs) == pytest.approx(6)


def test_the_trainers_need_neither_ray_nor_mlflow():
    imports = "import sys, tenuto_training.paper.trial, tenuto_training.severity.training"
    subprocess.run([sys.executable, "-c", f"{imports}; assert not {{'ray', 'mlflow'}} & set(sys.modules)"], check=True)
