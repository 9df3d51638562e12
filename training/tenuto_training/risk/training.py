"""The default `risk`: a balanced logistic regression on entropies, calibrated out of fold."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.errors import CannotTrainError
from tenuto_core.scale import Scale
from tenuto_core.settings import RiskSettings
from tenuto_features.biomarkers.entropy import shannon_entropy
from tenuto_training.bundle import Bundle
from tenuto_training.release.evidence import compare, reference
from tenuto_training.risk.model import MIN_DEVIATION, Classifier, thinned
from tenuto_training.trials import Example, Params, Report, Sweep, folds_by_person, parts, sweep_here, without_failures

MIN_PEOPLE_PER_CLASS = 5


@dataclass(frozen=True, eq=False)
class Task:
    entropies: FloatArray  # (N, C)
    labels: IntArray
    people: np.ndarray
    folds: int

    def only(self, rows: np.ndarray) -> "Task":
        return Task(self.entropies[rows], self.labels[rows], self.people[rows], self.folds)


def check_trainable(examples: Sequence[Example]) -> None:
    counts = [len({e.person for e in examples if not e.test and e.target == label}) for label in (0, 1)]
    if min(counts) < MIN_PEOPLE_PER_CLASS:
        raise CannotTrainError(
            f"it needs the voices of {MIN_PEOPLE_PER_CLASS} people with each label outside the test split, "
            f"not {counts[0]} negative and {counts[1]} positive"
        )


def train(
    examples: Sequence[Example], scale: Scale, channels: Sequence[str], settings: RiskSettings, sweep: Sweep
) -> Bundle:
    """Train on the train and dev splits together. The test split is scored at the end and chooses nothing."""
    test, lengths = np.array([e.test for e in examples]), np.array([len(e.features) for e in examples])
    longest = int(lengths[~test].max())
    entropies = np.stack([shannon_entropy(thinned(e.features, longest), settings.bins) for e in examples])
    everyone = Task(
        entropies, np.array([e.target for e in examples]), np.array([e.person for e in examples]), settings.folds
    )
    pool = everyone.only(~test)
    params, classifier, out_of_fold = _select(pool, settings, sweep)

    held_out, constant = expit(classifier.logits(entropies)), np.full(len(examples), pool.labels.mean())
    rows = np.flatnonzero(~test)
    folds = folds_by_person(pool.people.tolist(), pool.labels, settings.folds)
    for fold in np.unique(folds):  # the whole procedure again, so that a fold's people have no part in what scores them
        rest, theirs = pool.only(folds != fold), rows[folds == fold]
        _, nested, _ = _select(rest, settings, sweep_here)
        held_out[theirs], constant[theirs] = expit(nested.logits(entropies[theirs])), rest.labels.mean()

    config = {
        **params,
        "channels": list(channels),
        "bins": settings.bins,
        "min_utterances": int(lengths[~test].min()),
        "max_utterances": longest,
        "threshold": float(np.quantile(out_of_fold[pool.labels == 0], settings.specificity, method="higher")),
    }
    losses = {"brier": (held_out - everyone.labels) ** 2, "constant_brier": (constant - everyone.labels) ** 2}
    metrics: dict[str, float] = {}
    for part, among in parts(examples).items():
        metrics[f"{part}_interviews"] = int(among.sum())
        metrics |= {f"{part}_{name}": float(values[among].mean()) for name, values in losses.items()}
        if len(set(everyone.labels[among])) == 2:
            metrics[f"{part}_auc"] = float(roc_auc_score(everyone.labels[among], held_out[among]))
            metrics[f"{part}_length_only_auc"] = _length_only_auc(everyone.labels, lengths, ~test, among)
    evidence = compare("Brier score", losses["brier"], losses["constant_brier"], everyone.people.tolist())
    signals = {"probability": out_of_fold.ravel(), "utterances": lengths[~test]}
    return Bundle("risk", scale.name, config, asdict(classifier), reference(signals), asdict(evidence), metrics)


def cross_validate(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """One trial: `held_out`, the out-of-fold logits, (N,). The seed draws the folds."""
    folds = folds_by_person(task.people.tolist(), task.labels, task.folds, seed)
    logits = np.empty(len(folds))
    for fold in np.unique(folds):
        theirs = folds == fold
        logits[theirs] = _fit(task.only(~theirs), params["c"]).logits(task.entropies[theirs])
        report({"uncalibrated_brier": float(((expit(logits[theirs]) - task.labels[theirs]) ** 2).mean())})
    return {"held_out": logits}


def _select(task: Task, settings: RiskSettings, sweep: Sweep) -> tuple[Params, Classifier, FloatArray]:
    """The setting with the best calibrated Brier score, its classifier, and its held-out probabilities, (N, seeds)."""
    candidates = []
    for outcome in without_failures(sweep(cross_validate, task, settings.grid.points(), settings.seeds), "risk"):
        logits = np.column_stack([trial["held_out"] for trial in outcome.trials])
        slope, offset = _platt(logits, task.labels)
        candidates.append((outcome.params, slope, offset, expit(slope * logits + offset)))
    params, slope, offset, held_out = min(candidates, key=lambda c: ((c[-1] - task.labels[:, None]) ** 2).mean())
    fitted = _fit(task, params["c"])
    return (
        params,
        replace(fitted, weights=slope * fitted.weights, intercept=slope * fitted.intercept + offset),
        held_out,
    )


def _fit(task: Task, c: float) -> Classifier:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a channel may have no values at all
        centre, spread = np.nanmean(task.entropies, 0), np.fmax(np.nanstd(task.entropies, 0), MIN_DEVIATION)
        lowest = np.nanmin(task.entropies, 0)
    scaler = Classifier(centre, spread, np.fmax(lowest - spread, lowest / 2), np.empty(0), np.empty(0))
    fitted = LogisticRegression(C=c, class_weight="balanced", max_iter=1000).fit(
        scaler.deviations(task.entropies), task.labels
    )
    return replace(scaler, weights=fitted.coef_[0], intercept=fitted.intercept_)


def _platt(logits: FloatArray, labels: IntArray) -> tuple[float, float]:
    """Slope and offset that undo the class weights. Platt's soft targets stop a few people giving certainty.

    The slope may not be negative: a classifier that is worse than chance has learned nothing.
    """
    positives, negatives = labels.sum(), (1 - labels).sum()
    soft = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))[:, None]

    def loss(line: FloatArray) -> float:
        scaled = line[0] * logits + line[1]
        return float(-(soft * log_expit(scaled) + (1 - soft) * log_expit(-scaled)).mean())

    slope, offset = minimize(loss, (1, 0), method="L-BFGS-B", bounds=((0, None), (None, None))).x
    return float(slope), float(offset)


def _length_only_auc(labels: IntArray, lengths: IntArray, trained_on: np.ndarray, among: np.ndarray) -> float:
    """Entropy rises with length, so a model that does no better than this has found nothing in the voice."""
    direction = 1 if roc_auc_score(labels[trained_on], lengths[trained_on]) >= 0.5 else -1
    return float(roc_auc_score(labels[among], direction * lengths[among]))
