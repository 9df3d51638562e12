"""A causal network of the paper's family: LSTM, self-attention with a residual, and a Gaussian head."""

import torch
from torch import Tensor, nn

HEADS = 4
MIN_SIGMA = 0.05


class Network(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: float = 0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, hidden, batch_first=True)
        self.queries_keys_values = nn.Linear(hidden, 3 * hidden)
        self.attended = nn.Linear(hidden, hidden)
        self.mean, self.sigma = (
            nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)) for _ in range(2)
        )

    def forward(self, embeddings: Tensor) -> Tensor:
        """Weighted vectors (B, T, D) -> mean and log sigma of the standardised score after each one: (B, T, 2).

        A vector's length is its weight in the pooling. No step sees a later one, so padding on the right changes
        nothing and needs no mask.
        """
        states, _ = self.lstm(embeddings * embeddings.shape[-1] ** 0.5 / 4)
        states = self.dropout(states)
        query, key, value = self.queries_keys_values(states).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        context = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        states = states + self.attended(context.transpose(1, 2).flatten(2))
        weights = embeddings.norm(dim=-1, keepdim=True)
        pooled = (weights * states).cumsum(1) / weights.cumsum(1)
        return torch.cat([self.mean(pooled), (nn.functional.softplus(self.sigma(pooled)) + MIN_SIGMA).log()], -1)


def gaussian_nll(outputs: Tensor, targets: Tensor) -> Tensor:
    """Negative log density, less its constant: (..., 2) and (...) -> (...)."""
    mean, log_sigma = outputs.unbind(-1)
    return log_sigma + 0.5 * ((targets - mean) / log_sigma.exp()) ** 2
