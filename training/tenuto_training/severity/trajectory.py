"""How an answer came about, utterance by utterance. Indices count the participant's utterances from 0."""

from typing import Any

import numpy as np

from tenuto_core import distribution
from tenuto_core.arrays import FloatArray
from tenuto_core.scale import Scale
from tenuto_training.severity.speech import carried_forward

KEY_UTTERANCES = 5
SETTLED = 0.25  # of the final deviation


def describe_trajectory(
    said: np.ndarray, steps: FloatArray, weights: FloatArray, prior: FloatArray, scale: Scale
) -> dict[str, Any]:
    """From the probabilities after, and the weight of, each utterance that `said` something.

    An entry of `trajectory` never changes when more is said. The other fields look back from the end.
    """
    every, attention = carried_forward(said, steps, prior), np.zeros((2, len(said)))
    attention[:, said] = weights / weights.cumsum(), weights / weights.sum()
    entries = distribution.summarise(every, scale)
    return {
        "trajectory": [
            entry | {"attention": share} for entry, share in zip(entries, attention[0].tolist(), strict=True)
        ],
        "key_utterances": key_utterances(every, prior, scale),
        "attention": attention[1].tolist(),
        "settled_at": settled_at(every, scale),
    }


def trace(said: np.ndarray, steps: FloatArray, prior: FloatArray, scale: Scale) -> dict[str, Any]:
    """The trajectory in few bytes, to keep with every answer: the mean and central 90% after each utterance."""
    every = carried_forward(said, steps, prior)
    low, high = (scale.low + np.array(distribution.interval(every, 0.9))).tolist()
    means = (every @ scale.scores).round(1).tolist()
    return {"mean": means, "low": low, "high": high, "key_utterances": key_utterances(every, prior, scale)}


def key_utterances(steps: FloatArray, prior: FloatArray, scale: Scale) -> list[dict[str, Any]]:
    """Those that moved the mean most, and by how many points: (T, K) and (K,)."""
    shifts = np.diff(np.vstack([prior, steps]), axis=0) @ scale.scores
    largest = np.argsort(-np.abs(shifts), kind="stable")[:KEY_UTTERANCES]
    return [{"index": int(i), "shift": float(shifts[i])} for i in largest if shifts[i]]


def settled_at(steps: FloatArray, scale: Scale) -> int:
    """The utterance from which the mean and the deviation stay near their final values."""
    mean, sd = distribution.moments(steps, scale)
    away = np.maximum(np.abs(mean - mean[-1]), np.abs(sd - sd[-1])) > SETTLED * sd[-1]
    return int(np.flatnonzero(away).max(initial=-1) + 1)
