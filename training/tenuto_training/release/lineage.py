"""Where an answer came from. It needs only the ledger and the kept copy of the bundle, and not MLflow."""

from sqlalchemy import select

from tenuto_core.errors import InputError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.releases import moves
from tenuto_core.ledger.tables import predictions
from tenuto_core.times import iso
from tenuto_core.workspace import Workspace
from tenuto_training.release.copies import kept_bundle
from tenuto_training.release.state import Json, described

OF_TRAINING = ("run_id", "code_version", "data_hash", "settings", "sources", "transcripts", "voice", "transcriber")


def lineage(workspace: Workspace, prediction_id: str) -> Json:
    with open_ledger(workspace).connect() as connection:
        answer = connection.execute(select(predictions).where(predictions.c.id == prediction_id)).first()
        if answer is None:
            raise InputError("no answer in this workspace has that id: give the `prediction_id` of an HTTP answer")
        # Not simply the last move before it: a live interview stays on its version after another is promoted.
        made = [m for m in moves(connection, answer.model) if m.version == answer.version and m.at <= answer.at]
    bundle = kept_bundle(workspace, answer.model, answer.version)
    return {
        "prediction_id": prediction_id,
        "at": iso(answer.at),
        "model": answer.model,
        "version": answer.version,
        "scale": bundle.scale,
        **{key: bundle.lineage.get(key) for key in OF_TRAINING},
        **{key: bundle.config.get(key) for key in ("encoder", "extractor", "recalibration")},
        "recalibrated": bundle.lineage.get("recalibrated"),
        "release": described(made[-1]) if made else None,
    }
