"""From a bundle to something that scores interviews. `predict` and the endpoints both come through here."""

from typing import Any, Protocol

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.errors import TenutoError
from tenuto_core.interview import Interview
from tenuto_core.prediction import Prediction
from tenuto_training.bundle import Bundle

# Work that a scorer may keep between calls about one growing interview. It changes no answer.
Memo = dict[str, Any]


class Scorer(Protocol):
    def predict(self, interview: Interview, trajectory: bool = False, memo: Memo | None = None) -> Prediction: ...


def require_numbers(probe: FloatArray) -> None:
    """Checksums show that a bundle is as it was saved, and this that it was sound then."""
    if not np.isfinite(probe).all():
        raise TenutoError("the model's weights give no numbers: train again")


def load_scorer(bundle: Bundle) -> Scorer:
    """Ready to answer at full speed. The imports are late so that `risk` does not load torch."""
    if bundle.model == "risk":
        from tenuto_training.risk.model import RiskModel

        return RiskModel(bundle)

    from tenuto_training.severity.model import SeverityScorer

    return SeverityScorer(bundle)
