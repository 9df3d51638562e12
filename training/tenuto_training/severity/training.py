"""The default `severity`: cross-fitted networks, blended with ridge, and recalibrated out of fold."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import RidgeCV

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.errors import CannotTrainError
from tenuto_core.scale import Scale
from tenuto_core.settings import SeveritySettings
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle, prefixed, under
from tenuto_training.release.evidence import compare, reference
from tenuto_training.severity.calibration import Calibrator, fit_calibrator, marginal
from tenuto_training.severity.model import Blend, member_steps
from tenuto_training.severity.speech import Speech, weigh
from tenuto_training.severity.trainer import Task, fit_networks
from tenuto_training.trials import Example, Sweep, folds_by_person, parts

MIN_PEOPLE = 20
RIDGE_PENALTIES = np.logspace(-2, 3, 16)


def check_trainable(examples: Sequence[Example], scale: Scale) -> None:
    pool = [example for example in examples if not example.test]
    if (people := len({example.person for example in pool})) < MIN_PEOPLE:
        raise CannotTrainError(
            f"it needs {MIN_PEOPLE} people with text and a score outside the test split, not {people}"
        )
    if len({example.target >= scale.cutoff for example in pool}) < 2:  # it would be sure that nobody is on the other
        raise CannotTrainError(f"every score is on one side of the cutoff, {scale.cutoff}: check the scores and scale")


def train(
    examples: Sequence[Example], scale: Scale, encoder: EncoderSource, settings: SeveritySettings, sweep: Sweep
) -> Bundle:
    """Train on the train and dev splits together. The test split is scored at the end and chooses nothing."""
    pool, test = [e for e in examples if not e.test], [e for e in examples if e.test]
    observed, size = np.array([e.target for e in pool]) - scale.low, len(scale.scores)
    targets = (observed - observed.mean()) / observed.std()
    folds = folds_by_person([e.person for e in pool], observed, settings.folds)
    speeches = [weigh(e.features, e.words) for e in pool]
    lengths = np.array([len(speech.words) for speech in speeches])

    embeddings = np.concatenate([speech.vectors for speech in speeches])
    task = Task(embeddings, lengths, targets, folds, settings.epochs, settings.patience, settings.batch_size)
    results = sweep(fit_networks, task, settings.grid.points(), settings.seeds)
    linear = _fit_linear(np.stack([s.running_mean()[-1] for s in speeches]), targets, [e.person for e in pool], folds)
    candidates = [_out_of_fold_steps(trials, speeches, folds, linear) for _, trials in results]

    held_out, constant = np.empty((2, len(pool), size))
    for fold in range(settings.folds):  # a fold's people have no part in choosing or calibrating what scores them
        theirs = folds == fold
        best, calibrator = _choose(candidates, observed, ~theirs, size)
        held_out[theirs], constant[theirs] = (
            calibrator(_last(candidates[best])[theirs]),
            marginal(observed[~theirs], size),
        )

    best, calibrator = _choose(candidates, observed, np.ones(len(pool), bool), size)
    params, trials = results[best]
    networks = {
        f"{i}.{fold}": under(str(fold), trial) for i, trial in enumerate(trials) for fold in range(settings.folds)
    }
    tensors = {"linear": linear.mean(0), "prior": calibrator.prior, "calibration": calibrator.coefficients}
    for name, weights in networks.items():
        tensors |= prefixed(name, weights)
    config = {
        **params,
        "networks": list(networks),
        "encoder": asdict(encoder),
        "horizon": calibrator.horizon,
        "min_words": settings.min_words,
    }
    bundle = Bundle("severity", scale.name, config, tensors)

    mean, sd = distribution.moments(held_out, scale)
    signals = {"mean": mean, "sd": sd, "words": np.array([e.words.sum() for e in pool])}
    if test:
        blend, truth = Blend(bundle), np.array([e.target for e in test]) - scale.low
        predicted, prior = (
            np.stack([blend(weigh(e.features, e.words)) for e in test]),
            np.tile(marginal(observed, size), (len(test), 1)),
        )
        held_out, constant, observed = (
            np.vstack([held_out, predicted]),
            np.vstack([constant, prior]),
            np.r_[observed, truth],
        )
    metrics: dict[str, float] = {}
    for part, among in parts(pool + test).items():
        metrics |= _metrics(part, held_out[among], constant[among], observed[among])
    losses = distribution.crps(held_out, observed), distribution.crps(constant, observed)
    evidence = compare("CRPS", *losses, [e.person for e in pool + test])
    return replace(bundle, reference=reference(signals), evidence=asdict(evidence), metrics=metrics)


def _fit_linear(means: FloatArray, targets: FloatArray, people: list[str], folds: IntArray) -> FloatArray:
    """Ridge on the mean embedding, without each fold in turn: weights then an intercept, (folds, D + 1).

    Each person is one row. Ridge picks its penalty by leaving a row out, which a second visit would let it cheat at.
    """
    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    shares = csr_array((1 / np.bincount(person)[person], (person, np.arange(len(person)))))
    means, targets, folds = shares @ means, shares @ targets, folds[first]
    ridges = (RidgeCV(RIDGE_PENALTIES).fit(means[folds != fold], targets[folds != fold]) for fold in np.unique(folds))
    return np.stack([np.r_[ridge.coef_, ridge.intercept_] for ridge in ridges])


def _out_of_fold_steps(
    trials: list[Tensors], speeches: Sequence[Speech], folds: IntArray, linear: FloatArray
) -> list[FloatArray]:
    """One setting's seeds, averaged, beside the linear member: (T, 4) for each interview."""
    outputs = np.mean([trial["held_out"] for trial in trials], axis=0)
    each = np.split(outputs, np.cumsum([len(speech.words) for speech in speeches])[:-1])
    return [member_steps(steps, s, linear[fold]) for steps, s, fold in zip(each, speeches, folds, strict=True)]


def _choose(
    candidates: list[list[FloatArray]], observed: IntArray, among: np.ndarray, size: int
) -> tuple[int, Calibrator]:
    """The setting whose calibrated blend has the lowest CRPS on the interviews marked in `among`."""
    chosen = [[steps[i] for i in np.flatnonzero(among)] for steps in candidates]
    calibrators = [fit_calibrator(steps, observed[among], size) for steps in chosen]
    losses = [distribution.crps(c(_last(s)), observed[among]).mean() for c, s in zip(calibrators, chosen, strict=True)]
    best = int(np.argmin(losses))
    return best, calibrators[best]


def _last(steps: list[FloatArray]) -> FloatArray:
    return np.stack([each[-1] for each in steps])


def _metrics(part: str, predicted: FloatArray, constant: FloatArray, observed: IntArray) -> dict[str, float]:
    low, high = distribution.interval(predicted, 0.9)
    figures = {
        "mae": np.abs(distribution.quantile(predicted, 0.5) - observed),
        "constant_mae": np.abs(distribution.quantile(constant, 0.5) - observed),
        "crps": distribution.crps(predicted, observed),
        "constant_crps": distribution.crps(constant, observed),
        "coverage_90": (low <= observed) & (observed <= high),
    }
    return {f"{part}_interviews": len(observed)} | {f"{part}_{name}": float(v.mean()) for name, v in figures.items()}
