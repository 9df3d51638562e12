"""The default `risk`: a balanced logistic regression on biomarkers, calibrated out of fold."""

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
from tenuto_core.reference import Reference
from tenuto_core.scale import Scale
from tenuto_core.settings import RiskSettings
from tenuto_features.biomarkers.families import features
from tenuto_training.bundle import Bundle
from tenuto_training.release.evidence import compare
from tenuto_training.risk.model import Classifier, families_with, thinned
from tenuto_training.trials import Example, Params, Report, Sweep, folds_by_person, parts, sweep_here, without_failures

MIN_PEOPLE_PER_CLASS = 5
REFERENCE_FOLDS = 25
MIN_DEVIATION = 0.01  # nats; an entropy that hardly varied in training is not magnified
ROUNDING = 1e-9  # the same for other features, relative to their size


@dataclass(frozen=True, eq=False)
class Task:
    tables: dict[str, FloatArray]  # by the family besides entropy: (N, F)
    channels: int
    labels: IntArray
    people: np.ndarray
    folds: int

    def only(self, rows: np.ndarray) -> Task:
        tables = {extra: table[rows] for extra, table in self.tables.items()}
        return Task(tables, self.channels, self.labels[rows], self.people[rows], self.folds)


@dataclass(frozen=True, eq=False)
class Selected:
    params: Params
    classifier: Classifier
    line: tuple[float, float]  # the slope and offset that calibrated it
    threshold: float

    def probabilities(self, task: Task) -> FloatArray:
        return np.asarray(expit(self.classifier.logits(task.tables[self.params["besides_entropy"]])))


def check_trainable(examples: Sequence[Example]) -> None:
    counts = [len({e.person for e in examples if not e.test and e.target == label}) for label in (0, 1)]
    if min(counts) < MIN_PEOPLE_PER_CLASS:
        raise CannotTrainError(
            f"it needs the voices of {MIN_PEOPLE_PER_CLASS} people with each label outside the test split, "
            f"not {counts[0]} negative and {counts[1]} positive"
        )


def train(
    examples: Sequence[Example],
    scale: Scale,
    channels: Sequence[str],
    settings: RiskSettings,
    sweep: Sweep,
    extractor: str | None = None,
) -> tuple[Bundle, list[Tensors]]:
    """Train on the train and dev splits together. The test split is scored at the end and chooses nothing.

    Also gives each example's `label`, and what was predicted of it without its person: `probability`, `flag`, the
    `constant`, and its `length`, signed so that higher is riskier.
    """
    test, lengths = np.array([e.test for e in examples]), np.array([len(e.features) for e in examples])
    longest, labels = int(lengths[~test].max()), np.array([e.target for e in examples])
    tables: dict[str, FloatArray] = {
        extra: np.stack(
            [features(thinned(e.features, longest), channels, families_with(extra), settings.bins) for e in examples]
        )
        for extra in settings.grid.besides_entropy
    }
    everyone = Task(tables, len(channels), labels, np.array([e.person for e in examples]), settings.folds)
    pool = everyone.only(~test)
    final = _select(pool, settings, sweep)

    held_out, constant = final.probabilities(everyone), np.full(len(examples), pool.labels.mean())
    flags, rows = held_out > final.threshold, np.flatnonzero(~test)
    folds = folds_by_person(pool.people.tolist(), pool.labels, settings.folds)
    for fold in np.unique(folds):  # the whole procedure again, so that a fold's people have no part in what scores them
        rest, theirs = pool.only(folds != fold), rows[folds == fold]
        nested = _select(rest, settings, sweep_here)
        held_out[theirs], constant[theirs] = nested.probabilities(everyone.only(theirs)), rest.labels.mean()
        flags[theirs] = held_out[theirs] > nested.threshold

    config = {
        **final.params,
        "channels": list(channels),
        "extractor": extractor,
        "bins": settings.bins,
        "min_utterances": int(lengths[~test].min()),
        "max_utterances": longest,
        "threshold": final.threshold,
        "min_confidence": settings.min_confidence,
    }
    # Entropy rises with length, so a model that does no better than this has found nothing in the voice.
    by_length = lengths * (1 if roc_auc_score(pool.labels, lengths[~test]) >= 0.5 else -1)
    losses = {"brier": (held_out - labels) ** 2, "constant_brier": (constant - labels) ** 2}
    metrics: dict[str, float] = {}
    for part, among in parts(examples).items():
        metrics[f"{part}_interviews"] = int(among.sum())
        metrics |= {f"{part}_{name}": float(values[among].mean()) for name, values in losses.items()}
        if len(set(labels[among])) == 2:
            metrics[f"{part}_auc"] = float(roc_auc_score(labels[among], held_out[among]))
            metrics[f"{part}_length_only_auc"] = float(roc_auc_score(labels[among], by_length[among]))
    evidence = compare("Brier score", losses["brier"], losses["constant_brier"], everyone.people.tolist())
    reference = _reference(pool, final, lengths[~test], settings.min_confidence)
    bundle = Bundle("risk", scale.name, config, asdict(final.classifier), asdict(reference), asdict(evidence), metrics)
    each = {"label": labels, "probability": held_out, "flag": flags, "constant": constant, "length": by_length}
    return bundle, [{name: values[[i]] for name, values in each.items()} for i in range(len(examples))]


def cross_validate(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """One trial: `held_out`, the out-of-fold logits, (N,). The seed draws the folds."""
    folds = folds_by_person(task.people.tolist(), task.labels, task.folds, seed)
    logits = np.empty(len(folds))
    for fold in np.unique(folds):
        theirs = folds == fold
        logits[theirs] = _fit(task.only(~theirs), params).logits(task.tables[params["besides_entropy"]][theirs])
        report({"uncalibrated_brier": float(((expit(logits[theirs]) - task.labels[theirs]) ** 2).mean())})
    return {"held_out": logits}


def _select(task: Task, settings: RiskSettings, sweep: Sweep) -> Selected:
    """The setting with the best calibrated Brier score out of fold."""
    candidates = []
    for outcome in without_failures(sweep(cross_validate, task, settings.grid.points(), settings.seeds), "risk"):
        logits = np.column_stack([trial["held_out"] for trial in outcome.trials])
        slope, offset = _platt(logits, task.labels)
        candidates.append((outcome.params, slope, offset, expit(slope * logits + offset)))
    params, slope, offset, held_out = min(candidates, key=lambda c: ((c[-1] - task.labels[:, None]) ** 2).mean())
    threshold = np.quantile(held_out[task.labels == 0], settings.specificity, method="higher")
    return Selected(params, _calibrated(_fit(task, params), slope, offset), (slope, offset), float(threshold))


def _calibrated(fitted: Classifier, slope: float, offset: float) -> Classifier:
    return replace(fitted, weights=slope * fitted.weights, intercept=slope * fitted.intercept + offset)


def _reference(task: Task, final: Selected, lengths: IntArray, min_confidence: float | None) -> Reference:
    """In small folds. The penalty shrinks a fit on four fifths more than the final one, which would pass for drift."""
    folds = folds_by_person(task.people.tolist(), task.labels, REFERENCE_FOLDS)
    table, signals = task.tables[final.params["besides_entropy"]], list[dict[str, float]]()
    for theirs in (folds == fold for fold in np.unique(folds)):
        classifier = _calibrated(_fit(task.only(~theirs), final.params), *final.line)
        signals += map(classifier.drift_signals, table[theirs], lengths[theirs].tolist(), strict=False)
    unanswered = [each.get("uncertainty", 1) > 1 - (min_confidence or 0.5) for each in signals]
    return Reference.of(signals, unanswered, len(set(task.people)))


def _fit(task: Task, params: Params) -> Classifier:
    table, count = task.tables[params["besides_entropy"]], task.channels
    channel = np.r_[np.arange(count), np.repeat(np.arange(count), table.shape[1] // count - 1)]
    entropy = np.arange(len(channel)) < count
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a channel may have no values at all
        centre, spread, lowest = np.nanmean(table, 0), np.nanstd(table, 0), np.nanmin(table, 0)
    spread = np.fmax(spread, np.where(entropy, MIN_DEVIATION, np.fmax(ROUNDING * np.abs(centre), ROUNDING**2)))
    floor = np.where(entropy, np.fmax(lowest - spread, lowest / 2), -np.inf)
    scaler = Classifier(channel, centre, spread, floor, np.empty(0), np.empty(0))
    fitted = LogisticRegression(C=params["c"], class_weight="balanced", max_iter=1000)
    fitted.fit(scaler.deviations(table), task.labels)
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
