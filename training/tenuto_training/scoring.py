"""From a bundle to something that scores interviews. `predict` and the endpoints both come through here."""

from typing import Any, Protocol

from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction
from tenuto_training.bundle import Bundle

# Work that a scorer may keep between calls about one growing interview. It changes no answer.
Memo = dict[str, Any]


class Scorer(Protocol):
    def predict(self, interview: Interview, trajectory: bool = False, memo: Memo | None = None) -> Prediction: ...


def load_scorer(bundle: Bundle) -> Scorer:
    """Ready to answer at full speed. The imports are late so that `risk` does not load torch."""
    if bundle.model == "risk":
        from tenuto_training.risk.model import RiskModel

        return RiskModel(bundle)

    from tenuto_training.severity.model import SeverityScorer

    return SeverityScorer(bundle)
