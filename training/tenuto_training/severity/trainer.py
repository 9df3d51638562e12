"""One trial: a network for each fold, and what each makes of the people it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tenuto_core.arrays import FloatArray, IntArray, Tensors
from tenuto_training.bundle import prefixed
from tenuto_training.severity.network import Network, gaussian_nll
from tenuto_training.trials import Params, Report

MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True, eq=False)
class Task:
    embeddings: FloatArray  # every interview's, end to end: (sum of T, D)
    lengths: IntArray  # (N,)
    targets: FloatArray  # standardised scores: (N,)
    folds: IntArray  # (N,)
    epochs: int
    patience: int
    batch_size: int


def fit_networks(task: Task, params: Params, seed: int, report: Report) -> Tensors:
    """Weights as `FOLD.NAME`, and `held_out`, the out-of-fold output at each step: (sum of T, 2).

    The folds train in step, and each keeps the epoch that was best for the other folds. Stopping on a fold's own
    people would flatter the very predictions that calibrate the model and justify its promotion.
    """
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    interviews = torch.split(torch.tensor(task.embeddings, device=device), task.lengths.tolist())
    targets = torch.tensor(task.targets, dtype=torch.float32, device=device)
    folds = range(task.folds.max() + 1)
    networks = [Network(task.embeddings.shape[1], params["hidden"], params["dropout"]).to(device) for _ in folds]
    optimisers = [
        torch.optim.AdamW(
            network.parameters(), params["learning_rate"], weight_decay=params["weight_decay"], fused=True
        )
        for network in networks
    ]
    best_loss, best_epoch = np.full(len(folds), np.inf), np.zeros(len(folds), int)
    weights: Tensors = {}
    kept: dict[int, Tensor] = {}

    for epoch in range(task.epochs):
        training, outputs = [], dict[int, Tensor]()
        for fold, network, optimiser in zip(folds, networks, optimisers, strict=True):
            inside, outside = np.flatnonzero(task.folds != fold), np.flatnonzero(task.folds == fold)
            batches = _batches(inside, task.lengths, task.batch_size, random)
            training.append(_train_epoch(network, optimiser, interviews, targets, batches))
            outputs |= _predict(network, interviews, _batches(outside, task.lengths, task.batch_size, random))
        final = torch.stack([outputs[i][-1] for i in range(len(interviews))])
        losses = gaussian_nll(final, targets).cpu().numpy()
        if not np.isfinite(losses).all():
            raise FloatingPointError("the loss diverged")
        report({"train_nll": float(np.mean(training)), "held_out_nll": float(losses.mean())})

        for fold, network in enumerate(networks):
            if (others := losses[task.folds != fold].mean()) < best_loss[fold]:
                best_loss[fold], best_epoch[fold] = others, epoch
                weights |= prefixed(str(fold), {k: v.cpu().numpy().copy() for k, v in network.state_dict().items()})
                kept |= {i: output for i, output in outputs.items() if task.folds[i] == fold}
        if epoch - best_epoch.max() >= task.patience:
            break
    return {**weights, "held_out": torch.cat([kept[i] for i in range(len(interviews))]).cpu().numpy()}


def _batches(members: IntArray, lengths: IntArray, size: int, random: np.random.Generator) -> list[list[int]]:
    """Batches of roughly similar length, which saves padding, in random order."""
    order = members[np.argsort(lengths[members] * random.lognormal(0, 0.3, len(members)))]
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[i].tolist() for i in random.permutation(len(batches))]


def _train_epoch(
    network: Network,
    optimiser: torch.optim.Optimizer,
    interviews: Sequence[Tensor],
    targets: Tensor,
    batches: list[list[int]],
) -> float:
    """Every step is trained towards the interview's score, and every interview counts the same."""
    network.train()
    losses = []
    for batch in batches:
        shares = pad_sequence([targets.new_full((n := len(interviews[i]),), 1 / n) for i in batch], batch_first=True)
        outputs = network(pad_sequence([interviews[i] for i in batch], batch_first=True))
        loss = (gaussian_nll(outputs, targets[batch, None]) * shares).sum(1).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def _predict(network: Network, interviews: Sequence[Tensor], batches: list[list[int]]) -> dict[int, Tensor]:
    network.eval()
    with torch.no_grad():
        return {
            i: steps[: len(interviews[i])]
            for batch in batches
            for i, steps in zip(
                batch, network(pad_sequence([interviews[i] for i in batch], batch_first=True)), strict=True
            )
        }
