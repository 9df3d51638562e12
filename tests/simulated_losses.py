"""Populations of paired losses, challenger minus champion. Run this file for the gate's rates of passing."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from planted import SETTINGS
from tenuto_core.distribution import crps
from tenuto_training.release.checks import no_worse, paired
from tenuto_training.release.losses import Risk, Severity

PEOPLE = 20_000
MARGINS = {"risk": SETTINGS.gate.margins.brier, "severity": SETTINGS.gate.margins.crps}
FAULTS = ("noisy", "biased", "overconfident", "blunders")


def losses(model, fault, amount, seed):
    """Of a model that would be calibrated but for a fault. It `blunders` on one person in ten."""
    truth, own = np.random.default_rng(0), np.random.default_rng(seed)
    signal, slip = truth.normal(size=PEOPLE), own.normal(size=PEOPLE)
    shifts = {"noisy": slip, "biased": 1, "overconfident": 0, "blunders": np.sign(slip) * (own.random(PEOPLE) < 0.1)}
    seen, sharpness = signal + amount * shifts[fault], 1 + amount * (fault == "overconfident")
    if model == "risk":
        labels = truth.random(PEOPLE) < expit(1.2 * signal - 0.8)
        return (expit(sharpness * (1.2 * seen - 0.8)) - labels) ** 2
    scores = (8 + 4 * signal + truth.normal(0, 4, PEOPLE)).round().clip(0, 24).astype(int)
    below = ndtr((np.arange(24) + 0.5 - 8 - 4 * seen[:, None]) * sharpness / 4)
    return crps(np.diff(below, prepend=0, append=1), scores)


@cache
def worse(model, fault):
    """By exactly the margin."""
    sound = losses(model, fault, 0, 1)
    amount = brentq(lambda a: (losses(model, fault, a, 1) - sound).mean() - MARGINS[model], 0, 30, xtol=1e-4)
    return losses(model, fault, amount, 1) - sound


def equal(model):
    differences = losses(model, "noisy", 0.2, 1) - losses(model, "noisy", 0.2, 2)
    return differences - differences.mean()


def better(model):
    """By three times the margin."""
    sound = losses(model, "noisy", 0, 1)
    amount = brentq(lambda a: (losses(model, "noisy", a, 1) - sound).mean() - 3 * MARGINS[model], 0, 30, xtol=1e-4)
    return sound - losses(model, "noisy", amount, 1)


def passes(model, differences, people, runs):
    samples, names = np.random.default_rng(people).choice(differences, (runs, people)), np.arange(people)
    blunder = (Risk if model == "risk" else Severity)(SETTINGS.scale).blunder
    checks = (no_worse("loss", paired(sample, names, blunder), MARGINS[model], 20) for sample in samples)
    return np.mean([check.verdict == "pass" for check in checks])


if __name__ == "__main__":
    for model in MARGINS:
        cases = {fault: worse(model, fault) for fault in FAULTS} | {"equal": equal(model), "better": better(model)}
        for name, differences in cases.items():
            print(model, name, *(f"{passes(model, differences, n, 10_000):.1%}" for n in (20, 50, 70, 100, 200)))
