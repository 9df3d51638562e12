"""Training one recipe with one seed: on the train split, stopping on dev, and scored on test. It needs no Ray."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_training.paper.evaluation import Evaluation
from tenuto_training.paper.recipe import Recipe
from tenuto_training.severity import losses
from tenuto_training.severity.epochs import on_device, predict, train_epoch
from tenuto_training.severity.network import PaperNetwork, Shape
from tenuto_training.trials import Params, Report

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, eq=False)
class Task:
    embeddings: dict[tuple[str | None, str], FloatArray]  # by a recipe's encoder and pooling: (sum of T, D)
    lengths: IntArray  # (N,)
    observed: IntArray  # each score's index on the scale
    splits: IntArray  # each one's index in SPLITS
    size: int  # of the scale

    def interviews(self, recipe: Recipe) -> list[list[Tensor]]:
        """Of each split."""
        everyone = on_device(self.embeddings[recipe.encoder, recipe.pooling], self.lengths)
        return [list(compress(everyone, self.splits == split)) for split in range(len(SPLITS))]

    def evaluations(self, recipe: Recipe) -> list[Evaluation]:
        return [Evaluation(self.observed[self.splits == split], self.size, recipe) for split in range(len(SPLITS))]


def build_network(inputs: int, recipe: Recipe) -> PaperNetwork:
    shape = Shape(**{field.name: getattr(recipe, field.name) for field in fields(Shape)})
    return PaperNetwork(inputs, shape, to_one=recipe.output == "one")


def fit_recipe(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """Each figure, such as `dev_mae`, and `probabilities`, the test split's at the end of each interview: (N, K)."""
    recipe = Recipe(**{key: value for key, value in params.items() if key != "name"})
    (train, dev, test), (known, on_dev, on_test) = task.interviews(recipe), task.evaluations(recipe)
    network, epoch = _fit(recipe, train, known.targets, dev, on_dev, seed, report)

    figures, outputs = {"best_epoch": float(epoch)}, predict(network, dev)
    deviation = on_dev.residual_deviation(outputs)
    figures |= {f"dev_{name}": value for name, value in on_dev.figures(outputs, deviation).items()}
    outputs = predict(network, test)
    figures |= {f"test_{name}": value for name, value in on_test.figures(outputs, deviation).items()}
    if not np.isfinite(list(figures.values())).all():
        raise FloatingPointError("the outputs diverged")
    report(figures)
    probabilities = on_test.probabilities(outputs, deviation)
    return {name: np.array([value]) for name, value in figures.items()} | {"probabilities": probabilities}


def _fit(
    recipe: Recipe,
    train: Sequence[Tensor],
    targets: FloatArray,
    dev: Sequence[Tensor],
    on_dev: Evaluation,
    seed: int,
    report: Report,
) -> tuple[PaperNetwork, int]:
    """The network as it was after the epoch with the lowest dev MAE, and that epoch's number."""
    torch.manual_seed(seed)
    random, device = np.random.default_rng(seed), train[0].device
    network, wanted = build_network(train[0].shape[1], recipe).to(device), torch.tensor(targets, device=device).float()
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimiser, recipe.epochs, recipe.final_rate * recipe.learning_rate
    )
    loss = getattr(losses, recipe.loss)
    if recipe.loss == "gaussian":
        loss = partial(loss, alpha=recipe.alpha, beta=recipe.beta, gamma=recipe.gamma)

    best, best_error, best_epoch = network.state_dict(), np.inf, 0
    for epoch in range(1, recipe.epochs + 1):
        mean = train_epoch(network, optimiser, loss, train, wanted, recipe.batch_size, random, recipe.mixed_precision)
        error = on_dev.error(predict(network, dev))
        if not np.isfinite([mean, error]).all():
            raise FloatingPointError("the loss diverged")
        report({"train_loss": mean, "dev_mae": error, "learning_rate": float(schedule.get_last_lr()[0])})
        schedule.step()
        if error < best_error:
            best, best_error, best_epoch = copy.deepcopy(network.state_dict()), error, epoch
        elif epoch - best_epoch >= recipe.patience:
            break
    network.load_state_dict(best)
    return network, best_epoch
