"""A checked copy of each version that is released or shadowed, so that serving needs nothing of MLflow."""

from tenuto_core.addresses import BUNDLES
from tenuto_core.errors import OutageError, TenutoError
from tenuto_core.storage import stored
from tenuto_core.workspace import Workspace
from tenuto_training.bundle import Bundle
from tenuto_training.registry import Registry


def kept_bundle(workspace: Workspace, model: str, version: int) -> Bundle:
    """From the copy or, if that is missing or damaged, from the registry."""
    folder = stored(workspace, BUNDLES) / f"{model}-{version}"
    try:
        return Bundle.load(folder)
    except TenutoError as error:
        if isinstance(error, OutageError) or not (workspace.exists() or workspace.addresses.mlflow):
            raise
    registry = Registry(workspace)
    return keep_bundle(workspace, registry.fetch(registry.require(model, version)), version)


def keep_bundle(workspace: Workspace, bundle: Bundle, version: int) -> Bundle:
    for name, content in bundle.files().items():
        (stored(workspace, BUNDLES) / f"{bundle.model}-{version}" / name).write_bytes(content)
    return bundle
