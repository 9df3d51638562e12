"""The study's trials as JSON, and its verdict: is it the voice, the interview's length, or luck?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_training.study.plan import LENGTH
from tenuto_training.study.trial import Task
from tenuto_training.study.validation import p_value
from tenuto_training.trials import Outcome

Json = dict[str, Any]
LEVEL = 0.05
TOP = 10  # features
NULLS = {"p": "null", "p_beyond_length": "null_within_length"}


def summarise(task: Task, outcomes: Sequence[Outcome]) -> Json:
    """Every figure is a mean over seeds. The seeds share their permutations, so a p-value is that of the mean AUC."""
    rows = [_row(task, outcome) for outcome in outcomes]
    logistic = [(row, o) for row, o in zip(rows, outcomes, strict=True) if row["model"] == "logistic"]
    for mode in {row["mode"] for row in rows}:
        rivals = [(row, outcome) for row, outcome in logistic if row["mode"] == mode and row["family"] != LENGTH]
        for name, null in NULLS.items():  # the best of several families is lucky more often than any one of them
            # Each is in its own deviations, since a family that tracks length has a null far from one half.
            scores = np.array([np.r_[row["auc"], _mean(outcome, null)] for row, outcome in rivals])
            scores = (scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-6)
            for (row, _), own in zip(rivals, scores[:, 0], strict=True):
                row[f"corrected_{name}"] = p_value(own, scores[:, 1:].max(0))

    masked = {row["family"]: row for row, _ in logistic if row["mode"] == "masked"}
    length = masked.pop(LENGTH)
    passed = [row for row in masked.values() if max(row["corrected_p"], row["corrected_p_beyond_length"]) <= LEVEL]
    verdict = "voice" if passed else "length" if length["p"] <= LEVEL else "none"
    best = max(passed or masked.values(), key=lambda row: row["auc"])
    return {"verdict": verdict, "best": best["family"], "rows": rows}


def _row(task: Task, outcome: Outcome) -> Json:
    aucs, positive = [trial["auc"][0] for trial in outcome.trials], task.labels > 0
    flagged = _mean(outcome, "flags")
    sensitivity, specificity = float(flagged[positive].mean()), float(1 - flagged[~positive].mean())
    row = {
        **outcome.params,
        "auc": float(np.mean(aucs)),
        "auc_sd": float(np.std(aucs, ddof=1)) if len(aucs) > 1 else None,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "confusion": [[float((1 - flagged[own]).sum()), float(flagged[own].sum())] for own in (~positive, positive)],
    }
    if row["model"] != "logistic":
        return row
    null, weights = _mean(outcome, "null"), np.concatenate([trial["weights"] for trial in outcome.trials])
    names = [name for family in row["family"].split("+") for name in task.names[family]]
    return row | {
        "nested_auc": float(_mean(outcome, "nested_auc")[0]),
        "null_mean": float(null.mean()),
        "null_sd": float(null.std()),
        **{name: p_value(row["auc"], _mean(outcome, key)) for name, key in NULLS.items()},
        **_features(weights, names),
    }


def _features(weights: FloatArray, names: list[str]) -> Json:
    """From each fold's weights, (fits, F): those most often among a fold's top ten, and the largest on average."""
    top = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, :TOP]
    counts = np.bincount(top[np.take_along_axis(weights, top, 1) != 0], minlength=len(names))
    mean = weights.mean(0)
    each: list[Json] = [
        {"name": name, "in_top": int(counts[i]), "coefficient": float(mean[i])} for i, name in enumerate(names)
    ]
    largest = sorted(each, key=lambda feature: -abs(feature["coefficient"]))
    stable = sorted(largest, key=lambda feature: -feature["in_top"])
    return {"fits": len(weights), "stable": stable[:TOP], "largest": largest[:TOP]}


def _mean(outcome: Outcome, name: str) -> FloatArray:
    return np.asarray(np.mean([trial[name] for trial in outcome.trials], axis=0))
