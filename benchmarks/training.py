"""The paper's network, and a sweep of it, against a plain packed-sequence loop, in one run.

    python benchmarks/training.py epoch|sweep [--workspace DIR] [--epochs 50] [--stop-after 5]

The data is a trained workspace's, or else synthetic and of E-DAIC's shape: 163, 56 and 56 interviews, with a median
of 164 utterances. The sweep is four learning rates by three seeds, and its times include starting Ray.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import plain_training
import torch

from tenuto_core import process
from tenuto_core.cluster import local_ray
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace
from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.trial import Task, build_network, fit_recipe
from tenuto_training.pipeline.examples import severity_examples
from tenuto_training.severity.epochs import train_epoch
from tenuto_training.severity.losses import gaussian
from tenuto_training.sweep import Pruning, tracked

RATES, SEEDS = [5e-5, 1e-4, 2e-4, 4e-4], [0, 1, 2]
ROUNDS = 5
WIDTH = 384


def synthetic() -> Task:
    """Unit vectors about a common direction, of which a fifth carry a noisy sign of the score."""
    random, splits = np.random.default_rng(0), np.repeat([0, 1, 2], [163, 56, 56])
    lengths = random.lognormal(np.log(164), 0.35, len(splits)).clip(40, 355).astype(int)
    scores = random.binomial(24, random.beta(1.3, 3, len(splits)))
    signs = np.repeat(scores - scores.mean() + random.normal(0, 4, len(scores)), lengths)
    rows = random.normal(0.5, 1, (lengths.sum(), WIDTH))
    rows += np.outer(signs * (random.random(len(signs)) < 0.2), random.normal(0, 0.1, WIDTH))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return Task({(None, "mean"): rows.astype(np.float32)}, lengths, scores, splits, 25)


def stored(workspace: Workspace) -> Task:
    examples, scale = list(severity_examples(workspace)[0].values()), workspace.settings.scale
    columns = zip(*((len(e.texts), e.target - scale.low, 2 if e.test else e.dev) for e in examples), strict=True)
    rows = np.concatenate([example.features for example in examples])
    return Task({(None, "mean"): rows}, *map(np.array, columns), len(scale.scores))


def timed(work: Callable[[], float | None]) -> tuple[float, float | None]:
    started = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started, result


def epochs(task: Task, recipe: Recipe) -> None:
    train, random = task.interviews(recipe)[0], np.random.default_rng(0)
    device, inputs, size = train[0].device, train[0].shape[1], recipe.batch_size
    targets = torch.tensor(task.evaluations(recipe)[0].targets, device=device).float()
    plain, ours = plain_training.Plain(inputs, recipe.hidden).to(device), build_network(inputs, recipe).to(device)
    default, fused = torch.optim.Adam(plain.parameters(), 2e-4), torch.optim.Adam(ours.parameters(), 2e-4, fused=True)
    sides = (
        lambda: plain_training.plain_epoch(plain, default, train, targets, size),
        lambda: train_epoch(ours, fused, gaussian, train, targets, size, random, recipe.mixed_precision),
    )
    rounds = [[timed(side)[0] for side in sides] for _ in range(1 + ROUNDS)][1:]
    slow, fast = map(statistics.median, zip(*rounds, strict=True))
    print(f"plain {slow:.2f} s, Tenuto {fast:.2f} s: {slow / fast:.1f}x")


def plain_sweep(task: Task, recipe: Recipe, scratch: Path) -> float:
    with local_ray(scratch / "ray.log"):
        import ray
        from ray import tune

        ray.cloudpickle.register_pickle_by_value(plain_training)
        trial = tune.with_parameters(plain_training.plain_trial, task=task, recipe=recipe)
        results = tune.Tuner(
            tune.with_resources(trial, {"cpu": 1, "gpu": int(torch.cuda.is_available())}),
            param_space={"learning_rate": tune.grid_search(RATES), "seed": tune.grid_search(SEEDS)},
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0),
        ).fit()
        errors = {(trial.config["learning_rate"], trial.config["seed"]): trial.metrics["dev_mae"] for trial in results}
        return min(statistics.mean(errors[rate, seed] for seed in SEEDS) for rate in RATES)


def our_sweep(task: Task, recipe: Recipe, workspace: Workspace, pruning: Pruning | None) -> float:
    points = [{"name": str(rate), **recipe.model_dump(), "learning_rate": rate} for rate in RATES]
    with tracked(workspace, "severity", "benchmark", {"pruning": str(pruning)}, None, "") as sweep:
        outcomes = sweep(fit_recipe, task, points, SEEDS, pruning)
    return min(float(np.mean([trial["dev_mae"] for trial in o.trials])) for o in outcomes if o.trials)


def sweeps(task: Task, recipe: Recipe, stop_after: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace, pruning = create_workspace(Path(scratch, "workspace")), Pruning("dev_mae", stop_after, 0.25)
        measured = {
            "Tenuto": timed(lambda: our_sweep(task, recipe, workspace, None)),
            "plain, default Tune": timed(lambda: plain_sweep(task, recipe, Path(scratch))),
            "Tenuto, stopping early": timed(lambda: our_sweep(task, recipe, workspace, pruning)),
        }
    for name, (seconds, error) in measured.items():
        ratio = measured["plain, default Tune"][0] / seconds
        print(f"{name}: {seconds:.0f} s, {ratio:.1f}x; the best setting's dev MAE is {error:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("epoch", "sweep"))
    parser.add_argument("--workspace", type=Workspace.open)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--stop-after", type=int, default=5)
    arguments = parser.parse_args()
    process.prepare()
    task, recipe = stored(arguments.workspace) if arguments.workspace else synthetic(), Recipe(epochs=arguments.epochs)
    with process.owning_children():
        if arguments.what == "epoch":
            epochs(task, recipe)
        else:
            sweeps(task, recipe, arguments.stop_after)


if __name__ == "__main__":
    main()
