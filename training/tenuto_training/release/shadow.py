"""Having a version score live traffic beside the champion. Once labelled, those pairs are evidence for the gate."""

from tenuto_core.errors import TenutoError
from tenuto_core.ledger.gates import shadowed
from tenuto_core.ledger.releases import set_shadow, shadows_of
from tenuto_core.workspace import Workspace
from tenuto_training.release.copies import keep_bundle
from tenuto_training.release.state import Json, Release, check_loads


def shadow(workspace: Workspace, model: str, version: int | None = None, off: bool = False) -> Json:
    """Start with a version, by default the challenger, or stop. Either way, count its pairs with this champion."""
    release = Release.open(workspace, model)
    if off:
        with release.ledger.connect() as connection:
            version = shadows_of(connection).get(model)
    else:
        version = _prepared(release, version)
    set_shadow(release.ledger, model, None if off else version)
    pairs = shadowed(release.ledger, model, version, release.champion) if version and release.champion else []
    return {
        "model": model,
        "version": version,
        "champion": release.champion,
        "shadowing": not off,
        "pairs": sum(not pair.failed for pair in pairs),
        "labelled": sum(bool(pair.outcome) and not pair.failed for pair in pairs),
        "failed": sum(pair.failed for pair in pairs),
    }


def _prepared(release: Release, version: int | None) -> int:
    chosen, model = release.chosen(version), release.model
    if not release.champion:
        raise TenutoError(f"{model} has no champion, and so no traffic to shadow: run `tenuto promote {model}`")
    if chosen.version == release.champion:
        raise TenutoError(f"{model} version {chosen.version} is the champion: train another, or give --version N")
    bundle = check_loads(release.registry.fetch(chosen), chosen.version)
    keep_bundle(release.workspace, bundle, chosen.version)
    return chosen.version
