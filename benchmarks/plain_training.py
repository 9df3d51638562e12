"""The baseline: the paper's network in a plain loop, with a packed BiLSTM, shuffled batches and torch's defaults."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from tenuto_training.paper.recipe import Recipe
from tenuto_training.paper.trial import Task
from tenuto_training.severity.losses import gaussian
from tenuto_training.severity.network import HEADS, Heads, real_steps


class Plain(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, 2, batch_first=True, bidirectional=True)
        self.attention = nn.MultiheadAttention(2 * hidden, HEADS, batch_first=True)
        self.heads = Heads(2 * hidden, hidden, 1e-3)

    def forward(self, interviews: list[Tensor]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor([len(each) for each in interviews])
        packed = pack_padded_sequence(pad_sequence(interviews, True), lengths, True, enforce_sorted=False)
        states = pad_packed_sequence(self.lstm(packed)[0], True)[0]
        real = real_steps(lengths, states.shape[1]).to(states.device)
        attended = self.attention(states, states, states, key_padding_mask=~real, need_weights=False)[0]
        return self.heads(states + attended), real


def plain_epoch(
    network: Plain, optimiser: torch.optim.Adam, train: Sequence[Tensor], targets: Tensor, size: int
) -> None:
    network.train()
    for batch in torch.randperm(len(train)).split(size):
        outputs, real = network([train[i] for i in batch])
        optimiser.zero_grad()
        gaussian(outputs, targets[batch, None])[real].mean().backward()
        optimiser.step()


def plain_trial(config: dict[str, float], task: Task, recipe: Recipe) -> None:
    from ray import tune

    torch.manual_seed(config["seed"])
    (train, dev, _), (known, on_dev, _) = task.interviews(recipe), task.evaluations(recipe)
    network = Plain(train[0].shape[1], recipe.hidden).to(train[0].device)
    targets, rate = torch.tensor(known.targets, device=train[0].device).float(), config["learning_rate"]
    optimiser = torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs, recipe.final_rate * rate)
    best, best_error, best_epoch = network.state_dict(), np.inf, 0
    for epoch in range(recipe.epochs):
        plain_epoch(network, optimiser, train, targets, recipe.batch_size)
        schedule.step()
        network.eval()
        with torch.no_grad():
            batches = (network(dev[i : i + recipe.batch_size]) for i in range(0, len(dev), recipe.batch_size))
            outputs = [row[own].cpu().numpy() for batch in batches for row, own in zip(*batch, strict=True)]
        if (error := on_dev.error(outputs)) < best_error:
            best, best_error, best_epoch = copy.deepcopy(network.state_dict()), error, epoch
        tune.report({"dev_mae": best_error})
        if epoch - best_epoch >= recipe.patience:
            break
    network.load_state_dict(best)
