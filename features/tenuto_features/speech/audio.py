"""An interview's sound, and who speaks when."""

from collections.abc import Mapping
from dataclasses import dataclass

from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.formats.audio import RATE, Samples
from tenuto_features.speech.timeline import Mask, count_frames, mask_of, widened

SHARED = "shared"  # the name of a track that everyone is on
MARGIN = 0.15  # seconds that turn times may be out by
LATE, PAST_THE_END = 3, 0.1  # seconds past the recording's end, and the share of turns that may end later still


@dataclass(frozen=True, eq=False)
class Audio:
    tracks: Mapping[str, Samples]  # one for each speaker, or one in all
    turns: tuple[Utterance, ...] = ()  # with no text. Empty while a shared track's speakers are unknown
    single_speaker: bool = False  # as the user declared
    warnings: tuple[str, ...] = ()  # of how it was read; they are not stored

    @property
    def is_shared(self) -> bool:
        return len(self.tracks) == 1

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    def voice(self, speaker: str) -> tuple[Samples, Mask]:
        """Their track, and when it holds their speech. On a shared track, that is never while another speaks."""
        samples = self.tracks[SHARED if self.is_shared else speaker]
        frames = count_frames(samples)
        theirs = mask_of((turn for turn in self.turns if turn.speaker == speaker), frames)
        if not self.is_shared:
            return samples, theirs
        seconds = len(samples) / RATE
        if sum((turn.end or 0) > seconds + LATE for turn in self.turns) > PAST_THE_END * len(self.turns):
            raise InputError(
                f"the turn times run to {max(turn.end or 0 for turn in self.turns):.0f} s, and the recording ends at "
                f"{seconds:.0f} s: check that it is whole, and that they are its own, in seconds"
            )
        return samples, widened(theirs, MARGIN) & ~mask_of((t for t in self.turns if t.speaker != speaker), frames)
