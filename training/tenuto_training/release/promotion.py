"""Moving `champion`."""

import getpass
import time
from dataclasses import asdict
from typing import Any

from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.tables import releases
from tenuto_core.workspace import Workspace
from tenuto_training.card import licences
from tenuto_training.registry import CHALLENGER, CHAMPION, Registry
from tenuto_training.release.evidence import Evidence


def promote(
    workspace: Workspace, model: str, version: int | None = None, override_reason: str | None = None
) -> dict[str, Any]:
    """Make a version the champion, by default the challenger, if it beats a constant or a reason is given."""
    registry, ledger = Registry(workspace), open_ledger(workspace)
    with workspace.lock("release", "another promotion is under way: try again", wait=30):
        chosen = registry.require(model, CHALLENGER if version is None else version)
        bundle = registry.fetch(chosen)
        evidence, terms = Evidence(**bundle.evidence), {"licences": licences(bundle)}
        champion = registry.find(model, CHAMPION)
        move = {
            "model": model,
            "version": chosen.version,
            "previous": champion.version if champion else None,
            "action": "override" if override_reason else "promote",
            "reason": override_reason,
            "evidence": asdict(evidence),
        }
        if chosen.version == move["previous"]:
            return move | terms
        if not evidence.beats_constant and not override_reason:
            raise TenutoError(
                f"{model} version {chosen.version} is not shown to beat a constant prediction ({evidence}): "
                "train on more people, or promote with --override --reason TEXT"
            )
        with ledger.begin() as connection:  # if the alias does not move, the record is rolled back
            connection.execute(releases.insert().values(at=time.time(), by=getpass.getuser(), **move))
            registry.set_alias(chosen, CHAMPION)
    return move | terms
