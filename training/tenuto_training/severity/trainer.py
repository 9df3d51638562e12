"""One trial of the default: a network for each fold, and what each makes of the people it did not see."""

from dataclasses import dataclass

import numpy as np
import torch

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_training.bundle import prefixed
from tenuto_training.severity.epochs import on_device, predict, train_epoch
from tenuto_training.severity.losses import gaussian
from tenuto_training.severity.network import CausalNetwork
from tenuto_training.trials import Params, Report

MAX_GRADIENT_NORM = 2.0


@dataclass(frozen=True, eq=False)
class Task:
    rows: FloatArray  # every interview's, end to end: (sum of T, D + 1)
    lengths: IntArray  # (N,)
    targets: FloatArray  # standardised scores: (N,)
    folds: IntArray  # (N,)
    epochs: int
    patience: int
    batch_size: int


def fit_networks(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """Weights as `FOLD.NAME`, and `held_out`, the out-of-fold location and log scale at each step: (sum of T, 2).

    The folds train in step, and each keeps the epoch that was best for the other folds. Stopping on a fold's own
    people would flatter the very predictions that calibrate the model and justify its promotion.
    """
    torch.manual_seed(seed)
    random, interviews = np.random.default_rng(seed), on_device(task.rows, task.lengths)
    device, folds = interviews[0].device, range(task.folds.max() + 1)
    targets = torch.tensor(task.targets, dtype=torch.float32, device=device)
    networks = [CausalNetwork(task.rows.shape[1] - 1, params["hidden"], params["dropout"]).to(device) for _ in folds]
    optimisers = [
        torch.optim.AdamW(
            network.parameters(), params["learning_rate"], weight_decay=params["weight_decay"], fused=True
        )
        for network in networks
    ]
    best_loss, best_epoch = np.full(len(folds), np.inf), np.zeros(len(folds), int)
    weights: Tensors = {}
    kept: dict[int, FloatArray] = {}

    for epoch in range(task.epochs):
        training, outputs = [], dict[int, FloatArray]()
        for fold, network, optimiser in zip(folds, networks, optimisers, strict=True):
            inside, outside = np.flatnonzero(task.folds != fold).tolist(), np.flatnonzero(task.folds == fold).tolist()
            data = [interviews[i] for i in inside], targets[inside]
            mixed = device.type == "cuda"  # on a CPU, networks this small gain nothing from it
            training.append(
                train_epoch(network, optimiser, gaussian, *data, task.batch_size, random, mixed, MAX_GRADIENT_NORM)
            )
            outputs |= zip(outside, predict(network, [interviews[i] for i in outside]), strict=True)
        final = torch.from_numpy(np.stack([outputs[i][-1] for i in range(len(interviews))]))
        losses = gaussian(final, targets.cpu()).numpy() / 2
        if not np.isfinite(losses).all():
            raise FloatingPointError("the loss diverged")
        report({"train_nll": float(np.mean(training) / 2), "held_out_nll": float(losses.mean())})

        for fold, network in enumerate(networks):
            if (others := losses[task.folds != fold].mean()) < best_loss[fold]:
                best_loss[fold], best_epoch[fold] = others, epoch
                weights |= prefixed(str(fold), {k: v.cpu().numpy().copy() for k, v in network.state_dict().items()})
                kept |= {i: output for i, output in outputs.items() if task.folds[i] == fold}
        if epoch - best_epoch.max() >= task.patience:
            break
    return {**weights, "held_out": np.concatenate([kept[i][:, :2] for i in range(len(interviews))])}
