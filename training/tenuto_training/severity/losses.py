"""What a network minimises. Each takes outputs (..., C) and targets (...), and gives a loss for each step."""

import math
from collections.abc import Callable

from torch import Tensor
from torch.distributions import StudentT

Loss = Callable[[Tensor, Tensor], Tensor]


def gaussian(outputs: Tensor, targets: Tensor, alpha: float = 1, beta: float = 1, gamma: float = 1) -> Tensor:
    """The paper's weighted NLL. With no factor of one half, at unit weights it is twice the negative log density."""
    location, log_scale = outputs[..., 0], outputs[..., 1]
    return alpha * math.log(2 * math.pi) + beta * 2 * log_scale + gamma * ((targets - location) / log_scale.exp()) ** 2


def student_t(outputs: Tensor, targets: Tensor) -> Tensor:
    density = StudentT(outputs[..., 2], outputs[..., 0], outputs[..., 1].exp(), validate_args=False)
    log_density: Tensor = density.log_prob(targets)  # type: ignore[no-untyped-call]
    return -log_density


def mse(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs[..., 0] - targets) ** 2


def mae(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs[..., 0] - targets).abs()
