"""A registered version, loaded in this process."""

from dataclasses import dataclass
from typing import Any

from tenuto_core.interview import Interview
from tenuto_features.voice import EXTRACTOR
from tenuto_training.scoring import Scorer


@dataclass(frozen=True)
class Model:
    name: str
    version: int
    scorer: Scorer

    @property
    def hears_audio(self) -> bool:
        """Whether it was trained on Tenuto's own voice measures, which are taken from audio."""
        return getattr(self.scorer, "extractor", None) == EXTRACTOR

    def predict(self, interview: Interview, trajectory: bool = False) -> dict[str, Any]:
        """The answer that HTTP gives, with the interview's `id` in place of `prediction_id`. It is not recorded."""
        answer = {"id": interview.id, **self.scorer.predict(interview, trajectory).answer(self.name, self.version)}
        return answer | ({"warnings": list(interview.warnings)} if interview.warnings else {})
