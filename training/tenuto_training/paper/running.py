"""`tenuto sweep`: from a workspace and an experiment to its results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from tenuto_core import versioning
from tenuto_core.arrays import FloatArray
from tenuto_core.errors import TenutoError
from tenuto_core.process import progress
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_features.text.source import resolve
from tenuto_training.paper.experiment import Experiment
from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.results import Json, compared, row_of
from tenuto_training.paper.trial import SPLITS, Task, fit_recipe
from tenuto_training.pipeline import reproduce
from tenuto_training.pipeline.examples import only_layout, severity_examples
from tenuto_training.pipeline.features import embedded
from tenuto_training.severity.baselines import baselines
from tenuto_training.severity.scores import by_interview, overall
from tenuto_training.sweep import PREDICTIONS, Pruning, tracked
from tenuto_training.trials import Example

MIN_PEOPLE = {"train": 10, "dev": 2, "test": 2}


def run_experiment(
    workspace: Workspace, name: str, experiment: Experiment, recipes: Mapping[str, Recipe], overrides: Mapping[str, Any]
) -> Json:
    with workspace.lock("pipeline", versioning.BUSY):  # only while reading, so that a long sweep holds up no training
        reproduce(workspace, "embeddings")
        examples, data_hash = list(severity_examples(workspace)[0].values()), versioning.raw_data_hash(workspace)
        splits, published = _splits(examples), experiment.published.get(only_layout(workspace, examples))
        embeddings, encoders, refused = _embeddings(workspace, examples, list(recipes.values()))
    scale, lengths = workspace.settings.scale, np.array([len(e.texts) for e in examples])
    task = Task(embeddings, lengths, np.array([e.target for e in examples]) - scale.low, splits, len(scale.scores))
    points = [{"name": key, **r.model_dump()} for key, r in recipes.items() if (r.encoder, r.pooling) in embeddings]
    shortest = min(min(recipe.epochs, recipe.patience + 1) for recipe in recipes.values())
    pruning = Pruning("dev_mae", min(early.after, shortest), early.keep) if (early := experiment.stop_early) else None
    data = {
        "transcripts": workspace.settings.transcripts,
        "encoders": encoders,
        "sources": sorted({example.source for example in examples}),
    }
    settings = {"seeds": sorted(experiment.seeds), "stop_early": early and early.model_dump(), **data}

    with tracked(workspace, "severity", name, settings, (task, points), data_hash) as sweep:
        outcomes = {o.params["name"]: o for o in sweep(fit_recipe, task, points, experiment.seeds, pruning)}
        rows = [
            row_of(key, r, outcomes.get(key) or refused[r.encoder, r.pooling], published) for key, r in recipes.items()
        ]
        if not any(row["figures"] for row in rows):
            cause = next(reason for outcome in outcomes.values() for reason in outcome.failures.values())
            raise TenutoError(f"every trial of {name} failed ({cause}): check its settings")
        others = _baselines(examples, splits, scale)
        result = {
            "name": name,
            "model": "severity",
            "title": experiment.title,
            "run_id": sweep.run_id,
            "data_hash": data_hash,
            "scale": scale.name,
            **data,
            "seeds": sorted(experiment.seeds),
            "overrides": dict(overrides),
            "interviews": dict(zip(SPLITS, np.bincount(splits).tolist(), strict=True)),
            "published": published and published.origin,
            "rows": rows,
            "baselines": others,
            **compared(rows, others, published, experiment.relative_to),
        }
        predicted = {
            str(i): np.stack([trial["probabilities"] for trial in outcomes[row["name"]].trials])
            for i, row in enumerate(rows)
            if row["figures"]
        }
        save_file(predicted | {"observed": task.observed[splits == SPLITS.index("test")]}, sweep.folder / PREDICTIONS)
        sweep.publish(result)
        sweep.runs.log_metrics(sweep.run_id, {f"{b}_{key}": v for b, each in others.items() for key, v in each.items()})
    return result


def _splits(examples: Sequence[Example]) -> np.ndarray:
    splits = np.array([2 if example.test else int(example.dev) for example in examples], int)
    for number, (split, least) in enumerate(MIN_PEOPLE.items()):
        if (people := len({e.person for e, own in zip(examples, splits, strict=True) if own == number})) < least:
            raise TenutoError(
                f"a sweep needs {least} people with text and a score in the {split} split, not {people}: "
                "check the `split` column of labels.csv"
            )
    return splits


def _embeddings(
    workspace: Workspace, examples: Sequence[Example], recipes: Sequence[Recipe]
) -> tuple[dict[Any, FloatArray], list[str], dict[Any, str]]:
    """By each recipe's encoder and pooling; which encoders those were; and why any could not be had, as when gated."""
    own, made, used, refused = workspace.settings.encoder, {}, [], {}
    for name, pooling in dict.fromkeys((recipe.encoder, recipe.pooling) for recipe in recipes):
        named = {"name": name, "revision": "main"} if name else {}
        try:
            source = resolve(own.model_copy(update=named | {"pooling": pooling}))
            with embedded(workspace, source, [example.texts for example in examples]) as cache:
                made[name, pooling] = np.concatenate([cache.get(example.texts) for example in examples])
            used.append(f"{source.name} at {source.revision[:8]} with {pooling} pooling")
        except TenutoError as error:
            progress(f"some settings are skipped: {error}")
            refused[name, pooling] = str(error)
    if not made:
        raise TenutoError(next(iter(refused.values())))
    return made, used, refused


def _baselines(examples: Sequence[Example], splits: np.ndarray, scale: Scale) -> dict[str, Json]:
    """Like the recipes, they learn from the train split alone."""
    train, *scored = ([e for e, own in zip(examples, splits, strict=True) if own == i] for i in range(len(SPLITS)))
    figures: dict[str, Json] = {}
    for split, theirs in zip(SPLITS[1:], scored, strict=True):
        for name, probabilities in baselines(train, theirs, scale).items():
            each = overall(by_interview(probabilities, np.array([e.target for e in theirs]) - scale.low))
            figures.setdefault(name, {}).update(
                {f"{split}_{k}": each[k] for k in ("mae", "rmse", "crps", "coverage_90")}
            )
    return figures
