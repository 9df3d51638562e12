"""A checked copy of each version that is released or shadowed, so that serving starts with MLflow down."""

from contextlib import suppress

from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace
from tenuto_training.bundle import Bundle
from tenuto_training.registry import Registry


def kept_bundle(workspace: Workspace, model: str, version: int) -> Bundle:
    """From the copy or, if that is missing or damaged, from the registry."""
    with suppress(TenutoError):
        return Bundle.load(workspace.private("bundles") / f"{model}-{version}")
    registry = Registry(workspace)
    return keep_bundle(workspace, registry.fetch(registry.require(model, version)), version)


def keep_bundle(workspace: Workspace, bundle: Bundle, version: int) -> Bundle:
    bundle.save(workspace.private("bundles") / f"{bundle.model}-{version}")
    return bundle
