"""How one file is read, for a user to check before they trust it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tenuto_core.errors import InputError
from tenuto_core.interview import PARTICIPANT, Utterance
from tenuto_features.corpus import daic
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import read_said
from tenuto_features.corpus.sounds import is_sound
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.formats.files import File
from tenuto_features.formats.frames import is_frames, read_frames
from tenuto_features.voice import Frames


def inspect(path: Path, reading: Reading) -> dict[str, Any]:
    """A transcript's utterances, with speakers as it names them, or a summary of a file of frames."""
    if is_sound(path):
        raise InputError(f"{path} is a recording: `tenuto transcribe` shows how one is heard")
    file = daic.transcript_of(path) or File.at(path)
    if is_frames(file):
        return _summary(read_frames(file))
    said, corrections = read_said(file)
    theirs: list[Utterance] = []
    named = bool(reading.participant or reading.interviewers)
    try:
        roles = with_roles(said, reading.participant, reading.interviewers)
        theirs = [u for u, role in zip(said, roles, strict=True) if role.speaker == PARTICIPANT]
    except InputError:
        if named:  # otherwise every speaker is shown, so that the user can choose
            raise
    return {
        "speakers": _speakers(said),
        "participant": next(iter(_speakers(theirs)), None),
        "corrections": corrections,
        "utterances": [asdict(u) | {"speaker": u.speaker or None} for u in (theirs if named else said) if u.text],
    }


def _speakers(said: Sequence[Utterance]) -> list[str]:
    return list(dict.fromkeys(utterance.speaker for utterance in said if utterance.speaker))


def _summary(frames: Frames) -> dict[str, Any]:
    counts, sums = np.isfinite(frames.values).sum(0).tolist(), np.nansum(frames.values, 0, float).tolist()
    channels = [
        {"name": name, "valid": count, "mean": float(f"{total / count:.6g}") if count else None}
        for name, count, total in zip(frames.channels, counts, sums, strict=True)
    ]
    return {"frames": len(frames.times), "start": frames.times[0], "end": frames.times[-1], "channels": channels}
