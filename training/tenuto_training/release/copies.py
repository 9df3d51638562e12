"""A checked copy of each version that is released or shadowed, so that serving starts with MLflow down."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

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
    """Each file is replaced in one step, since a replica may be reading it."""
    (folder := workspace.private("bundles") / f"{bundle.model}-{version}").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        bundle.save(Path(scratch))
        for file in list(Path(scratch).iterdir()):
            file.replace(folder / file.name)
    return bundle
