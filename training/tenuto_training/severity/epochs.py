"""One pass over interviews, to train or to predict. Every network uses these."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.severity.losses import Loss
from tenuto_training.severity.network import real_steps

LENGTH_JITTER = 0.03  # of the log length: enough that batches differ between epochs
PREDICTED_STEPS = 2_048  # in one batch
BF16_STEPS = 128


def on_device(rows: FloatArray, lengths: IntArray) -> Sequence[Tensor]:
    """Interviews laid end to end, (sum of T, D) -> a tensor for each, on the GPU if there is one."""
    return torch.split(torch.tensor(rows, device="cuda" if torch.cuda.is_available() else "cpu"), lengths.tolist())


def gains_from_bf16(batch: Tensor) -> bool:
    """Not where it is emulated, nor on a CPU for so few steps that converting the weights costs more than it saves."""
    if batch.is_cuda:
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return batch.shape[:2].numel() >= BF16_STEPS and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def train_epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss: Loss,
    interviews: Sequence[Tensor],
    targets: Tensor,
    batch_size: int,
    random: np.random.Generator,
    mixed_precision: bool,
    max_gradient_norm: float | None = None,
) -> float:
    """The mean loss. Every step is trained towards its interview's target, and every interview counts the same.

    A batch holds interviews of roughly one length, which saves padding.
    """
    network.train()
    order = np.argsort([len(each) for each in interviews] * random.lognormal(0, LENGTH_JITTER, len(interviews)))
    batches, losses = np.array_split(order, -(-len(order) // batch_size)), []
    for batch in (batches[i].tolist() for i in random.permutation(len(batches))):
        padded, lengths = _padded([interviews[i] for i in batch])
        with torch.autocast(targets.device.type, torch.bfloat16, enabled=mixed_precision and gains_from_bf16(padded)):
            outputs = network(padded, lengths)
        real = real_steps(lengths, outputs.shape[1])
        mean = (loss(outputs, targets[batch, None]).where(real, 0).sum(1) / real.sum(1)).mean()
        optimiser.zero_grad()
        mean.backward()  # type: ignore[no-untyped-call]
        if max_gradient_norm:
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient_norm)
        optimiser.step()
        losses.append(mean.detach())
    return float(torch.stack(losses).mean())


def predict(network: nn.Module, interviews: Sequence[Tensor]) -> list[FloatArray]:
    """Each interview's outputs without padding, (S, C).

    In full precision, which is not cuDNN's default, so that neither batch-mates nor the device change anything.
    """
    network.eval()
    waiting, outputs = sorted(range(len(interviews)), key=lambda i: -len(interviews[i])), dict[int, FloatArray]()
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        while waiting:
            size = max(1, PREDICTED_STEPS // len(interviews[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            steps = network(*_padded([interviews[i] for i in batch])).cpu().numpy()
            outputs |= {i: each[: len(interviews[i])] for i, each in zip(batch, steps, strict=True)}
    return [outputs[i] for i in range(len(interviews))]


def _padded(interviews: list[Tensor]) -> tuple[Tensor, Tensor]:
    """To one of a few lengths, eight for each doubling, since torch compiles its CPU kernels for each new shape."""
    lengths = torch.tensor([len(each) for each in interviews], device=interviews[0].device)
    longest = max(map(len, interviews))
    more = -longest % (1 << max(longest.bit_length() - 4, 0))
    return nn.functional.pad(pad_sequence(interviews, batch_first=True), (0, 0, 0, more)), lengths
