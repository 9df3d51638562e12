"""The default `severity`: cross-fitted networks and linear members, blended and recalibrated out of fold."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from itertools import compress
from typing import Any

import numpy as np

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_core.errors import CannotTrainError
from tenuto_core.reference import Reference
from tenuto_core.scale import Scale
from tenuto_core.settings import SeveritySettings
from tenuto_features.text.source import EncoderSource
from tenuto_training.bundle import Bundle, prefixed, under
from tenuto_training.release.evidence import compare
from tenuto_training.severity.baselines import BASELINES, baselines
from tenuto_training.severity.calibration import Calibrator, fit_calibrator, member_steps
from tenuto_training.severity.model import Blend, drift_signals
from tenuto_training.severity.ridge import fit_regressors
from tenuto_training.severity.scores import STAGES, after, by_interview, overall
from tenuto_training.severity.speech import Speech, carried_forward
from tenuto_training.severity.trainer import Task, fit_networks
from tenuto_training.trials import Example, Outcome, Sweep, folds_by_person, parts, without_failures

MIN_PEOPLE = 20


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
) -> tuple[Bundle, list[Tensors]]:
    """Train on the train and dev splits together. The test split is scored at the end and chooses nothing.

    Also gives what was predicted of each example without its person: `steps`, the probabilities after each utterance,
    (T, K); `prior`, those before any; and each baseline's, (K,).
    """
    pool, test = [e for e in examples if not e.test], [e for e in examples if e.test]
    observed, size = np.array([e.target for e in pool]) - scale.low, len(scale.scores)
    targets, people = (observed - observed.mean()) / observed.std(), [e.person for e in pool]
    folds = folds_by_person(people, observed, settings.folds)
    speeches = [Speech.of(e.texts, e.features) for e in pool]

    rows, lengths = np.concatenate([s.rows for s in speeches]), np.array([len(s.words) for s in speeches])
    task = Task(rows, lengths, targets, folds, settings.epochs, settings.patience, settings.batch_size)
    outcomes = without_failures(sweep(fit_networks, task, settings.grid.points(), settings.seeds), "severity")
    regressed = _cross_fitted_regressors(speeches, targets, people, folds)
    candidates = [_out_of_fold_steps(outcome, regressed, speeches) for outcome in outcomes]

    held_out: dict[Example, Tensors] = {}
    for theirs in (folds == fold for fold in range(settings.folds)):  # they have no part in what calibrates them
        best, calibrator = _choose(candidates, observed, ~theirs, size)
        steps = [
            carried_forward(speeches[i].said, calibrator(candidates[best][i]), calibrator.prior)
            for i in np.flatnonzero(theirs)
        ]
        held_out |= _beside_baselines(
            steps, calibrator.prior, list(compress(pool, ~theirs)), list(compress(pool, theirs)), scale
        )

    best, calibrator = _choose(candidates, observed, np.ones(len(pool), bool), size)
    networks = {
        f"{i}.{fold}": under(str(fold), trial)
        for i, trial in enumerate(outcomes[best].trials)
        for fold in range(settings.folds)
    }
    members = networks | {
        "regressors": _tensors(fit_regressors(speeches, targets, people)),
        "calibrator": _tensors(calibrator),
    }
    config = {
        **outcomes[best].params,
        "networks": list(networks),
        "encoder": asdict(encoder),
        "min_words": settings.min_words,
        "max_sd": settings.max_sd,
    }
    tensors = {key: value for name, member in members.items() for key, value in prefixed(name, member).items()}
    centre, reference = _reference(speeches, people, calibrator(after(1, candidates[best])), scale, settings.max_sd)
    bundle = Bundle("severity", scale.name, config, tensors | {"centre": centre}, asdict(reference))

    if test:
        blend, unseen = Blend(bundle), (Speech.of(e.texts, e.features) for e in test)
        steps = [carried_forward(speech.said, blend(speech)[0], blend.prior) for speech in unseen]
        held_out |= _beside_baselines(steps, blend.prior, pool, test, scale)
    predicted = [held_out[example] for example in examples]
    return _judged(bundle, examples, predicted, scale), predicted


def _reference(
    speeches: Sequence[Speech], people: list[str], out_of_fold: FloatArray, scale: Scale, max_sd: float | None
) -> tuple[FloatArray, Reference]:
    """The mean topic, and each interview's signals against everyone else's.

    `out_of_fold` comes through the final calibrator: each fold's own would give `sd` a level that is never served.
    """
    topics, names = np.stack([speech.topic for speech in speeches]), np.array(people)
    total = topics.sum(0)
    signals = [
        drift_signals(speech, total - topics[names == person].sum(0), probabilities, scale)
        for speech, person, probabilities in zip(speeches, people, out_of_fold, strict=True)
    ]
    unsure = [each["sd"] > (max_sd or np.inf) for each in signals]
    return total / len(topics), Reference.of(signals, unsure, len(set(people)))


def _cross_fitted_regressors(
    speeches: Sequence[Speech], targets: FloatArray, people: list[str], folds: IntArray
) -> list[FloatArray]:
    """Each interview's (T, 3), from regressors whose landmarks, vocabulary and weights never saw its fold."""
    steps: dict[int, FloatArray] = {}
    for rest in (folds != fold for fold in np.unique(folds)):
        regressors = fit_regressors(list(compress(speeches, rest)), targets[rest], list(compress(people, rest)))
        steps |= {i: regressors(speeches[i]) for i in np.flatnonzero(~rest).tolist()}
    return [steps[i] for i in range(len(speeches))]


def _out_of_fold_steps(outcome: Outcome, regressed: list[FloatArray], speeches: Sequence[Speech]) -> list[FloatArray]:
    """One setting's seeds, averaged, beside the regressors."""
    outputs = np.mean([trial["held_out"] for trial in outcome.trials], axis=0)
    each = np.split(outputs, np.cumsum([len(speech.words) for speech in speeches])[:-1])
    return list(map(member_steps, each, regressed, speeches, strict=False))


def _choose(
    candidates: list[list[FloatArray]], observed: IntArray, among: np.ndarray, size: int
) -> tuple[int, Calibrator]:
    """The setting whose calibrated blend has the lowest CRPS on the interviews marked in `among`."""
    chosen = [list(compress(steps, among)) for steps in candidates]
    calibrators = [fit_calibrator(steps, observed[among], size) for steps in chosen]
    losses = [
        distribution.crps(c(after(1, s)), observed[among]).mean() for c, s in zip(calibrators, chosen, strict=True)
    ]
    best = int(np.argmin(losses))
    return best, calibrators[best]


def _beside_baselines(
    steps: list[FloatArray], prior: FloatArray, known: list[Example], scored: list[Example], scale: Scale
) -> dict[Example, Tensors]:
    others = baselines(known, scored, scale)
    return {
        example: {"steps": steps[i], "prior": prior} | {name: rows[i] for name, rows in others.items()}
        for i, example in enumerate(scored)
    }


def _judged(bundle: Bundle, examples: Sequence[Example], predicted: list[Tensors], scale: Scale) -> Bundle:
    """With its metrics, and its evidence for promotion."""
    observed, steps = np.array([e.target for e in examples]) - scale.low, [each["steps"] for each in predicted]
    ours = by_interview(after(1, steps), observed)
    others = {name: by_interview(np.stack([each[name] for each in predicted]), observed) for name in BASELINES}
    besides = {
        f"pit_90_{name}": by_interview(after(share, steps), observed)["pit_90"] for name, share in STAGES.items()
    }
    for name, each in others.items():
        besides |= {f"{name}_mae": each["error"], f"{name}_crps": each["crps"]}
    metrics: dict[str, float] = {}
    for part, among in parts(examples).items():
        figures = {"interviews": int(among.sum())} | overall({name: values[among] for name, values in ours.items()})
        figures |= {name: float(values[among].mean()) for name, values in besides.items()}
        metrics |= {f"{part}_{name}": value for name, value in figures.items()}
    evidence = compare("CRPS", ours["crps"], others["constant"]["crps"], [e.person for e in examples])
    return replace(bundle, evidence=asdict(evidence), metrics=metrics)


def _tensors(member: Any) -> Tensors:
    return {field.name: np.ascontiguousarray(getattr(member, field.name)) for field in fields(member)}
