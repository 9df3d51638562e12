"""How widely the gaze wandered within each utterance. It needs the frames, so it is measured as they are aligned."""

from collections.abc import Sequence

import numpy as np

from tenuto_core.interview import Acoustics, Utterance
from tenuto_features.biomarkers.coupling import GAZE_AXES, GAZE_ENTROPY
from tenuto_features.biomarkers.families import features
from tenuto_features.voice import Frames


def with_gaze_entropy(summary: Acoustics, frames: Frames, turns: Sequence[Utterance]) -> Acoustics:
    """With one more channel, the mean of both axes' Shannon entropies, if the frames have those axes."""
    names = [channel.lower() for channel in frames.channels]
    if not set(GAZE_AXES) <= set(names):
        return summary
    axes = frames.values[:, [names.index(axis) for axis in GAZE_AXES]]
    spans = np.searchsorted(frames.times, np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2))
    entropies = [features(axes[start:end], GAZE_AXES, ["entropy"]).mean() for start, end in spans]
    return Acoustics((*summary.channels, GAZE_ENTROPY), np.column_stack([summary.rows, entropies]))
