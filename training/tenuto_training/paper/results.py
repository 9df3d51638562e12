"""A sweep's trials as JSON: means and deviations over seeds, beside baselines and published figures, and t-tests."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tenuto_training.paper.experiment import Published
from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.significance import Sample, below, welch
from tenuto_training.trials import Outcome

Json = dict[str, Any]
TESTED = ("test_mae", "test_rmse")
MOST_PAIRED = 6  # rows; with more, only the best is compared with each of the rest


def row_of(name: str, recipe: Recipe, outcome: Outcome | str, published: Published | None) -> Json:
    """`outcome` is the reason, where the recipe could not be run at all."""
    row: Json = {"name": name, "settings": recipe.model_dump(exclude_defaults=True), "hindsight": recipe.hindsight}
    if published and name in published.rows:
        pairs = {
            key: value if isinstance(value, tuple) else (value, None) for key, value in published.rows[name].items()
        }
        row["published"] = {key: {"mean": mean, "sd": sd} for key, (mean, sd) in pairs.items()}
    if isinstance(outcome, str):
        return row | {"status": "skipped", "reasons": [outcome], "figures": {}}
    reasons = [f"seed {seed}: {cause}" for seed, cause in sorted(outcome.failures.items())]
    if not outcome.trials:
        return row | {"status": "failed" if reasons else "stopped_early", "reasons": reasons, "figures": {}}
    names = sorted(outcome.trials[0].keys() - {"probabilities"})
    figures = {name: asdict(_sample([trial[name][0] for trial in outcome.trials])) for name in names}
    return row | {"status": "finished", "reasons": reasons, "figures": figures}


def compared(
    rows: list[Json], baselines: Mapping[str, Json], published: Published | None, relative_to: str | None
) -> Json:
    """The best row is the one with the lowest dev MAE: the test split chooses nothing."""
    done = {row["name"]: row["figures"] for row in rows if row["figures"]}
    best = min(done, key=lambda name: done[name]["dev_mae"]["mean"])
    against, between, changes = [], [], {}
    known = {**baselines, **(published.systems if published else {})}
    pairs = (
        list(itertools.combinations(done, 2)) if len(done) <= MOST_PAIRED else [(best, b) for b in done if b != best]
    )
    for metric in TESTED:
        samples = {name: Sample(**figures[metric]) for name, figures in done.items()}
        for name, figures in known.items():
            if metric in figures and (test := below(samples[best], figures[metric])):
                means = {"mean_a": samples[best].mean, "mean_b": figures[metric]}
                against.append({"a": best, "b": name, "metric": metric, **means, **asdict(test)})
        for a, b in pairs:
            if test := welch(samples[a], samples[b]):
                means = {"mean_a": samples[a].mean, "mean_b": samples[b].mean}
                between.append({"a": a, "b": b, "metric": metric, **means, **asdict(test)})
        if relative_to in samples and (base := samples[relative_to].mean):
            changes[metric] = {name: sample.mean / base - 1 for name, sample in samples.items()}
    return {"best": best, "changes": changes, "against_baselines": against, "between_rows": between}


def _sample(values: list[float]) -> Sample:
    return Sample(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None, len(values))
