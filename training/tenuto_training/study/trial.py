"""One trial of the study: one table of features, one classifier, and one draw of the folds. It needs no Ray."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.interview import Acoustics
from tenuto_features.biomarkers.coupling import COUPLINGS
from tenuto_features.biomarkers.families import feature_names, features
from tenuto_training.study.plan import LENGTH, Plan
from tenuto_training.study.validation import Design, auc, cross_validated, nested, null_scores, shuffled
from tenuto_training.trials import Example, Params, Report

TREES = {
    "forest": lambda seed: RandomForestClassifier(class_weight="balanced", random_state=seed),
    "boosting": lambda seed: GradientBoostingClassifier(random_state=seed),
}


@dataclass(frozen=True, eq=False)
class Task:
    tables: dict[tuple[str, str], FloatArray]  # by mode and family, or LENGTH: (N, F)
    names: dict[str, list[str]]  # of each one's features
    labels: IntArray
    person: IntArray
    source: IntArray
    lengths: IntArray
    folds: int
    permutations: int


def make_task(
    examples: Sequence[Example], channels: tuple[str, ...], gazes: Sequence[Acoustics | None], plan: Plan
) -> Task:
    """A family that nobody has a value of is left out."""
    lengths, names = np.array([len(e.features) for e in examples]), {LENGTH: ["log utterances"]}
    tables: dict[tuple[str, str], FloatArray] = {}
    for mode in plan.modes:  # `masked` is first
        tables[mode, LENGTH] = np.log(np.minimum(lengths, plan.pad_to if mode == "padded" else np.inf))[:, None]
        for family in sorted({part for name in plan.families for part in name.split("+")}):
            pairs = zip((Acoustics(channels, e.features) for e in examples), gazes, strict=True)
            tables[mode, family] = np.stack([_features(*pair, family, mode == "padded", plan) for pair in pairs])
            if np.isfinite(tables["masked", family]).any():
                names[family] = feature_names(channels, [family])
    person, source = (
        np.unique(each, return_inverse=True)[1] for each in zip(*((e.person, e.source) for e in examples), strict=True)
    )
    labels = np.array([e.target for e in examples])
    return Task(tables, names, labels, person, source, lengths, plan.folds, plan.permutations)


def run_trial(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """`auc` and the out-of-fold `flags`; for the logistic model also `nested_auc`, both nulls, and its weights."""
    table = np.hstack([task.tables[params["mode"], family] for family in params["family"].split("+")])
    labels, design = task.labels, Design(task.person, task.folds, seed)
    held_out, result = design.held_out(labels), {}
    if params["model"] == "logistic":
        fits = cross_validated(table, labels[None], design)[1]
        scores = fits.logits
        result = {"nested_auc": np.array([nested(table, labels, design)]), "weights": fits.weights.copy()}
        for name, lengths in ("null", None), ("null_within_length", task.lengths):
            labelings = shuffled(labels, task.person, task.permutations, lengths, task.source)
            result[name] = null_scores(table, labelings, design)
    else:
        model = make_pipeline(SimpleImputer(keep_empty_features=True), TREES[params["model"]](seed))
        scores = np.stack([model.fit(table[rest], labels[rest]).predict_proba(table)[:, 1] - 0.5 for rest in ~held_out])
    result["auc"] = auc(scores, labels[None], held_out).mean(keepdims=True)
    report({name: float(result[name][0]) for name in ("auc", "nested_auc") if name in result})
    return result | {"flags": ((scores > 0) & held_out).any(0)}


def _features(voice: Acoustics, gaze: Acoustics | None, family: str, padded: bool, plan: Plan) -> FloatArray:
    rows, channels = voice.rows, voice.channels
    if family == "coupling":
        if gaze is None:
            return np.full(len(COUPLINGS), np.nan)
        rows, channels = np.hstack([rows, gaze.rows]), channels + gaze.channels
    if padded:
        rows = np.pad(
            np.where(np.isfinite(rows), rows, 0)[: plan.pad_to], ((0, max(plan.pad_to - len(rows), 0)), (0, 0))
        )
    return features(rows, channels, [family], plan.bins)
