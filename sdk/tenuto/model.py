"""A registered version, loaded in this process."""

from dataclasses import dataclass
from typing import Any

from tenuto_core.interview import Interview
from tenuto_training.scoring import Scorer


@dataclass(frozen=True)
class Model:
    name: str
    version: int
    scorer: Scorer

    def predict(self, interview: Interview, trajectory: bool = False) -> dict[str, Any]:
        """The answer that HTTP gives, with the interview's `id` in place of `prediction_id`. It is not recorded."""
        return {"id": interview.id, **self.scorer.predict(interview, trajectory).answer(self.name, self.version)}
