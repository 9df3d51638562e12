"""Knowing an interview again without keeping it."""

import hashlib

import numpy as np

from tenuto_core.interview import Interview
from tenuto_features.text.language import tokens


def input_hash(interview: Interview, model: str) -> str:
    """Of what the model reads, whatever its punctuation, its division into utterances, or its channels' order."""
    if model == "risk" and (voice := interview.acoustics):
        order = np.argsort([channel.strip().casefold() for channel in voice.channels])
        with np.errstate(over="ignore"):
            content = np.nan_to_num(voice.rows[:, order].astype(np.float32), posinf=0, neginf=0).tobytes()
    else:
        content = " ".join(tokens(" ".join(turn.text for turn in interview.turns))).encode()
    return hashlib.sha256(content).hexdigest()
