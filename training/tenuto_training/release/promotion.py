"""Moving `champion` forward and back."""

from tenuto_core.errors import TenutoError
from tenuto_core.ledger.gates import gates_of
from tenuto_core.ledger.releases import standing
from tenuto_core.workspace import Workspace
from tenuto_training.card import licences
from tenuto_training.release.clearance import cleared_by, refusal
from tenuto_training.release.copies import keep_bundle, kept_bundle
from tenuto_training.release.state import Json, Release, check_loads, described


def promote(workspace: Workspace, model: str, version: int | None = None, override_reason: str | None = None) -> Json:
    """Make a version the champion, by default the challenger, if the gate clears it or a reason is given."""
    release = Release.to_move(workspace, model)
    chosen = release.chosen(version)
    if chosen.version == release.champion:
        terms = licences(kept_bundle(workspace, model, chosen.version))
        return described(release.history[-1]) | {"previous": chosen.version, "licences": terms}
    bundle = check_loads(release.registry.fetch(chosen), chosen.version)
    recorded = _gates(release, chosen.version)
    if override_reason:
        evidence = recorded[-1] if recorded else {}
    else:
        from tenuto_training.release.gate import for_the_record, judge  # slow to import

        evidence = for_the_record(cleared_by(judge(release, chosen.version, bundle), recorded))
    keep_bundle(workspace, bundle, chosen.version)
    return release.move("override" if override_reason else "promote", chosen.version, bundle, override_reason, evidence)


def gate_unattended(release: Release, version: int, reason: str) -> Json:
    """Gate a version, and promote it if it passes, the settings allow that, and it has never been the champion.

    Someone took such a version out of service, so only a person may put it back.
    """
    from tenuto_training.release.gate import for_the_record, judge

    bundle = check_loads(release.registry.fetch(release.chosen(version)), version)
    recorded, report = _gates(release, version), judge(release, version, bundle)
    if report["verdict"] != "pass":
        return {"outcome": "rejected" if report["verdict"] == "fail" else "inconclusive", "cause": refusal(report)}
    try:
        evidence = for_the_record(cleared_by(report, recorded))
    except TenutoError as error:  # it failed on an outside cohort
        return {"outcome": "rejected", "cause": str(error)}
    if not Workspace(release.workspace.root).settings.retraining.promote or release.has_served(version):
        return {"outcome": "passed"}  # the settings are read again, since training may have taken hours
    keep_bundle(release.workspace, bundle, version)
    release.move("promote", version, bundle, reason, evidence, by="scheduler")
    return {"outcome": "promoted"}


def rollback(workspace: Workspace, model: str, reason: str | None = None) -> Json:
    """Return to the champion before this one. Again goes further back, and never to a version that was rolled back."""
    release = Release.to_move(workspace, model)
    earlier = [m.version for m in standing(release.history) if m.version and m.version != release.champion]
    if not earlier:
        raise TenutoError(f"{model} has no earlier champion to go back to: see `tenuto history {model}`")
    version = earlier[-1]
    return release.move("rollback", version, check_loads(kept_bundle(workspace, model, version), version), reason, {})


def _gates(release: Release, version: int) -> list[Json]:
    """Those of this version against today's champion."""
    rivals = version, release.champion
    return [run for run in gates_of(release.ledger, release.model) if (run["version"], run["champion"]) == rivals]
