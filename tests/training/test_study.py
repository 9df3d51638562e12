import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from planted import CHANNELS, voice
from tenuto_core.interview import Acoustics
from tenuto_training.study.logistic import fit_many
from tenuto_training.study.plan import Plan
from tenuto_training.study.results import summarise
from tenuto_training.study.trial import make_task, run_trial
from tenuto_training.study.validation import STRENGTHS, Design, cross_validated, nested, null_scores, p_value, shuffled
from tenuto_training.trials import Example, sweep_here

LABELS = (np.arange(60) % 3 == 0).astype(int)
SINGLES = Design(np.arange(60), 5, 0)


def plain(c=1.0):
    logistic = LogisticRegression(C=c, class_weight="balanced", solver="newton-cholesky", tol=1e-10)
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), logistic)


def table(seed, width=12, signal=0.7):
    made = np.random.default_rng(seed).normal(size=(60, width))
    made[:, 0] += signal * LABELS
    return made


def study(voices, gazes=None, labels=LABELS, visits=1, sources=0 * LABELS, **given):
    plan = Plan(
        **{"model": "risk", "seeds": [0], "permutations": 99, "families": ["pooled", "entropy", "recurrence"]} | given
    )
    examples = [
        Example(f"p{i // visits:02}", False, rows, labels[i], source=str(sources[i])) for i, rows in enumerate(voices)
    ]
    task = make_task(examples, CHANNELS, gazes or [None] * 60, plan)
    result = summarise(task, sweep_here(run_trial, task, plan.points, plan.seeds))
    return result, {(row["mode"], row["family"], row["model"]): row for row in result["rows"]}


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([3, 90]), st.sampled_from([0.001, 1.0, 10.0]), st.sampled_from([0, 1, 30]))
def test_each_of_many_fits_is_scikit_learns(seed, width, c, signal):
    random, features = np.random.default_rng(seed), table(seed, width, signal) * 1e3 + 1e5
    features[random.random(features.shape) < 0.1] = np.nan
    features = np.column_stack([features, np.full(60, 0.1), np.full(60, np.nan), np.arange(60) == 0])
    fitted = random.random((3, 60)) < 0.7
    fits = fit_many(features, np.tile(LABELS, (3, 1)), fitted, c)
    for rows, logits, weights in zip(fitted, fits.logits, fits.weights, strict=True):
        expected = plain(c).fit(features[rows], LABELS[rows])
        np.testing.assert_allclose(logits, expected.decision_function(features), atol=5e-3)
        np.testing.assert_allclose(weights, expected[-1].coef_[0], atol=1e-3)


def test_the_permutation_test_has_the_scores_of_scikit_learns():
    features, folds = table(0), StratifiedKFold(5, shuffle=True, random_state=0)
    score, null, p = permutation_test_score(plain(), features, LABELS, cv=folds, n_permutations=30, scoring="roc_auc")
    [ours], _ = cross_validated(features, LABELS[None], SINGLES)
    our_null = null_scores(features, shuffled(LABELS, SINGLES.person, 30), SINGLES)
    assert [ours, p_value(ours, our_null), *our_null] == pytest.approx([score, p, *null])


def test_nested_cross_validation_is_scikit_learns():
    outer, inner = (StratifiedKFold(count, shuffle=True, random_state=0) for count in (5, 4))
    search = GridSearchCV(plain(), {"logisticregression__C": STRENGTHS}, cv=inner, scoring="roc_auc")
    expected = cross_val_score(search, table(1), LABELS, cv=outer, scoring="roc_auc").mean()
    assert nested(table(1), LABELS, SINGLES) == pytest.approx(expected)


def test_with_shuffled_labels_the_nested_auc_centres_on_a_half_and_p_values_are_uniform():
    random, aucs, values = np.random.default_rng(0), [], []
    for seed in range(100):
        features, labels = table(seed, signal=2), random.permutation(LABELS)
        aucs.append(nested(features, labels, SINGLES))
        scores = null_scores(features, np.vstack([labels, shuffled(labels, SINGLES.person, 39)]), SINGLES)
        values.append(p_value(scores[0], scores[1:]) - random.random() / 40)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)
    assert kstest(values, "uniform").pvalue > 0.05


@given(st.integers(0, 999), st.booleans())
def test_a_persons_visits_stay_together_in_folds_and_in_permutations(seed, by_length):
    random = np.random.default_rng(seed)
    person = random.permutation(np.repeat(np.arange(30), random.integers(1, 4, 30)))
    labels, lengths = person % 2, random.integers(9, 99, len(person))
    for values in (
        *Design(person, 5, seed).held_out(labels),
        *shuffled(labels, person, 3, lengths if by_length else None),
    ):
        assert set(np.bincount(person, values) / np.bincount(person)) == {0, 1}


def test_where_entropy_is_planted_it_wins_and_its_channels_are_named():
    random = np.random.default_rng(0)
    voices = [random.normal(size=(60, 6)) for _ in LABELS]
    for rows in (rows for rows, label in zip(voices, LABELS, strict=True) if label):
        rows[:, :2] = random.choice([-1.4, 0, 0, 1.4], (60, 2))
    voices = [(rows - rows.mean(0)) / rows.std(0) * random.lognormal(size=6) for rows in voices]
    result, rows = study(voices, families=["pooled", "entropy", "higuchi"], classifiers=["forest", "boosting"])
    assert (result["verdict"], result["best"]) == ("voice", "entropy")
    for key in ("stable", "largest"):
        assert {f["name"] for f in rows["masked", "entropy", "logistic"][key][:2]} == {
            "entropy.pitch",
            "entropy.energy",
        }
    assert all(
        rows["masked", "entropy", model]["balanced_accuracy"] > 0.9 for model in ("logistic", "forest", "boosting")
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_corpus_where_only_length_differs_is_reported_as_such(seed):
    random = np.random.default_rng(seed)
    voices = [voice(random, False, random.integers(10, 30) + 12 * (1 - label)) for label in LABELS]
    result, rows = study(voices, modes=["padded"])
    assert result["verdict"] == "length"
    assert rows["padded", "entropy", "logistic"]["p"] <= 0.02  # the paper's method takes it for a biomarker


def test_length_that_differs_between_a_persons_visits_is_still_length():
    random = np.random.default_rng(0)
    labels = np.concatenate([random.permutation(2) for _ in range(30)])
    voices = [voice(random, False, 40 - 28 * label + random.integers(3)) for label in labels]
    assert study(voices, labels=labels, visits=2)[0]["verdict"] == "length"


def test_a_signal_is_found_behind_a_family_that_tracks_length():
    random = np.random.default_rng(0)
    voices = [voice(random, False, random.integers(8, 30) + 8 * (1 - label)) + 0.1 * label for label in LABELS]
    result, _ = study(voices)
    assert (result["verdict"], result["best"]) == ("voice", "pooled")


def test_recognising_the_source_is_no_signal():
    random = np.random.default_rng(0)
    sources = LABELS ^ (random.random(60) < 0.15)
    result, rows = study([voice(random, False) + source for source in sources], sources=sources)
    assert (result["verdict"], rows["masked", "pooled", "logistic"]["auc"] > 0.7) == ("none", True)


def test_noise_is_reported_as_luck():
    random = np.random.default_rng(0)
    assert study([voice(random, False) for _ in LABELS])[0]["verdict"] == "none"


def test_a_coupling_with_gaze_is_found():
    random, names = np.random.default_rng(0), ("words", "gaze_0_x_std", "gaze_0_y_std", "gaze_entropy")
    gazes = [random.random((30, 4)) for _ in LABELS]
    gazes = [Acoustics(names, rows + label * rows[:, :1]) for rows, label in zip(gazes, LABELS, strict=True)]
    result, rows = study(
        [voice(random, False) for _ in LABELS], [None, *gazes[1:]], families=["entropy", "entropy+coupling"]
    )
    assert result["best"] == "entropy+coupling"
    assert rows["masked", result["best"], "logistic"]["largest"][0]["name"] == "coupling.words.gaze_variability"
