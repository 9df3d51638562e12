"""Whether a recording was too loud for its recorder."""

import numpy as np

from tenuto_features.formats.audio import Samples
from tenuto_features.speech.timeline import HOP, Mask, blocks

CEILING = 0.9999  # the quantile of the samples' sizes, which a click does not move
NEAR, SOUNDING = 0.85, 0.02  # of the ceiling; resampling and codecs ripple a flat top by this much
CLIPPED, HEAVILY = 0.015, 0.1  # of the sounding samples
FULL_SCALE, OVERSHOOT = 0.9, 3


def clipping(samples: Samples, mask: Mask) -> tuple[list[str], bool]:
    """A warning if the samples pile up at a ceiling, and whether that is so bad that it hides the voice."""
    bits = np.arange(np.float16(np.inf).view(np.uint16), dtype=np.uint16)
    sizes, counts = bits.view(np.float16).astype(float), np.zeros(len(bits), int)
    for frames in blocks(mask):
        theirs = samples.take(frames[:, None] * HOP + np.arange(HOP), mode="clip")
        counts += np.bincount(np.abs(theirs).view(np.uint16).ravel(), minlength=len(bits))
    ceiling = sizes[np.searchsorted(counts.cumsum(), CEILING * counts.sum())]
    ceiling = 1 if 1 < ceiling < OVERSHOOT else ceiling  # a codec rings above what was clipped at full scale
    share = counts[sizes > NEAR * ceiling].sum() / max(counts[sizes > SOUNDING * ceiling].sum(), 1)
    if not ceiling or share < CLIPPED:
        return [], False
    heavily = bool(share >= HEAVILY and ceiling >= FULL_SCALE)
    outcome = "so the voice is not measured" if heavily else "which distorts the voice"
    return [
        f"clipping: {share:.0%} of the speech is at the recording's ceiling, {outcome}: record at a lower gain"
    ], heavily
