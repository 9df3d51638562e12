import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from formulas import FORMULAS, shannon
from planted import CHANNELS, voice_examples
from tenuto import TenutoError, biomarkers
from tenuto.transformers import Biomarkers
from tenuto_core.interview import Interview, Utterance
from tenuto_features.corpus.recording import Recording
from tenuto_features.voice import Frames


def trajectories(seed, length):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(2, length))
    return np.column_stack(
        [noise[0], 1e3 + noise[1].cumsum(), random.integers(0, 21, length), random.exponential(1e-6, length)]
    )


@pytest.mark.parametrize("family", FORMULAS)
@given(st.integers(0, 10_000), st.integers(20, 200))
def test_each_family_is_its_formula_and_skips_missing_values(family, seed, length):
    rows = trajectories(seed, length)
    expected = np.concatenate([FORMULAS[family](channel) for channel in rows.T])
    if family == "sample_entropy":  # with no match, antropy's is not finite
        expected[~np.isfinite(expected)] = np.log((length - 2) * (length - 3) / 2)
    found = biomarkers(rows, [family])
    np.testing.assert_allclose(found, expected, rtol=1e-7)
    with_gaps = np.insert(rows, [0, 1, 1], [[np.nan], [np.inf], [-np.inf]], axis=0)
    assert biomarkers(with_gaps, family).equals(found)


@given(st.integers(0, 10_000), st.integers(2, 200), st.integers(2, 20))
def test_entropy_takes_any_number_of_bins(seed, length, bins):
    rows = trajectories(seed, length)
    assert biomarkers(rows, "entropy", bins).tolist() == pytest.approx([shannon(x, bins)[0] for x in rows.T])


@pytest.mark.parametrize("values", [[0.3] * 30, [0.3, 0.1 + 0.2] * 15])
def test_a_constant_channel(values):
    assert biomarkers(np.array(values)[:, None]).tolist() == pytest.approx([0.3, 0, 0.3, *[0] * 6, 0, 1, 1, 0, 1])


@pytest.mark.parametrize(
    ("length", "undefined"),
    [
        (0, set(FORMULAS)),
        (1, {"dynamics", "sample_entropy", "higuchi"}),
        (3, {"sample_entropy", "higuchi"}),
        (4, set()),
    ],
)
def test_too_few_values_give_nan_and_never_infinity(length, undefined):
    found = biomarkers(trajectories(0, length))
    assert {name.split(".")[0] for name in found.index[~np.isfinite(found)]} == undefined
    assert not np.isinf(found).any()


def test_features_are_named_after_their_channels_in_order():
    frame = pd.DataFrame({"pitch": [1, 2, None], "音量": pd.array([3, None, 5], "Int64")})
    found = biomarkers(frame, ["entropy", "pooled"])
    assert list(found.index[:5]) == [
        "entropy.pitch",
        "entropy.音量",
        "pooled.pitch.mean",
        "pooled.pitch.std",
        "pooled.pitch.max",
    ]
    assert found["pooled.音量.mean"] == 4


@pytest.mark.parametrize(
    ("given", "families", "cause"),
    [
        (np.ones((3, 2)), ["entropi"], "not 'entropi'"),
        (np.ones((3, 2)), [], "not none"),
        (np.ones(3), None, "a column a channel"),
        (pd.DataFrame({"id": ["a"], "pitch": [1]}), None, "numbers alone"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "named twice"),
    ],
)
def test_a_mistake_is_named(given, families, cause):
    with pytest.raises(TenutoError, match=cause):
        biomarkers(given, families)


def test_both_couplings_are_their_formulas():
    names = ["pitch", "words", "gaze_0_x_std", "gaze_0_y_std", "gaze_entropy"]
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 5)) * [100, 9, 1, 1, 1], columns=names)
    frame.iloc[7, 2:] = np.nan
    voice = frame[["pitch", "words"]]
    change = np.sqrt(((voice / voice.std(ddof=0)).diff() ** 2).mean(axis=1))
    expected = [frame.words.corr(np.hypot(frame.gaze_0_x_std, frame.gaze_0_y_std)), change.corr(frame.gaze_entropy)]
    assert biomarkers(frame.assign(constant=1.0)).filter(like="coupling.").tolist() == pytest.approx(expected)
    assert biomarkers(voice, "coupling").isna().all()
    assert biomarkers(frame[:0], "coupling").isna().all()


def test_gaze_entropy_is_of_each_utterances_frames():
    gaze = Frames(
        ("gaze_0_x", "gaze_0_y"), np.arange(8.0), np.array([[0, 0, 0, 0, 1, 2, 3, 4], [0, 0, 1, 1, 5, 5, 5, 5.0]]).T
    )
    turns = tuple(Utterance("Yes.", start=start, end=start + 4) for start in (0, 4, 9))
    track = Recording(Interview(utterances=turns), {"gaze": gaze}).aligned().tracks["gaze"]
    np.testing.assert_allclose(
        track.rows[:, track.channels.index("gaze_entropy")], [np.log(2) / 2, np.log(4) / 2, np.nan]
    )


def test_the_transformer_works_in_a_pipeline_and_matches_channels_by_name():
    examples = voice_examples()
    frames, labels = [pd.DataFrame(e.features, columns=CHANNELS) for e in examples], [e.target for e in examples]
    assert (
        cross_val_score(make_pipeline(Biomarkers(), LogisticRegression()), frames, labels, scoring="roc_auc").mean()
        > 0.9
    )
    fitted = Biomarkers(["entropy", "higuchi"]).set_output(transform="pandas").fit(frames)
    row = fitted.transform([frames[0].iloc[:, ::-1]]).iloc[0]
    assert row.to_dict() == biomarkers(frames[0], ["entropy", "higuchi"]).to_dict()


def test_memory_does_not_grow_with_the_square_of_the_length():
    rows = np.random.default_rng(0).normal(size=(2_000, 10))
    biomarkers(rows[:9])
    tracemalloc.start()  # it sees numba's arrays too
    biomarkers(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(rows) ** 2
