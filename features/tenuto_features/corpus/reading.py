"""What a user says about their files, and what is wanted of them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tenuto_features.formats.files import File

Channel = Literal["left", "right"]


@dataclass(frozen=True)
class Reading:
    # Who is who.
    participant: str | None = None
    interviewers: Collection[str] = ()
    channel: Channel | None = None  # the participant's, in a stereo recording
    single_speaker: bool = False
    turns: File | None = None  # RTTM, or a timed transcript
    diarize: bool = False
    several: bool = False  # whether there are several recordings, so that `turns` must name each

    # How much is wanted, since measures and audio are slow to read.
    voice: bool = True
    tracks: bool = False  # those besides the voice
    every_frame: bool = False  # and not just those of the participant's turns
    # Audio is read `never`; if `needed` for words or voice that are wanted; `instead` of a corpus's own voice measures;
    # `also`, beside them; or `alone`, to be transcribed, with speakers' names kept unless the participant is known.
    audio: Literal["never", "needed", "instead", "also", "alone"] = "needed"
