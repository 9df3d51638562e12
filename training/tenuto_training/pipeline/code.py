"""The stage that stands for the code. Once Tenuto is installed, other stages cannot depend on its source paths."""

import hashlib
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from tenuto_core.hashing import folder_hash
from tenuto_core.workspace import Workspace

FEATURES = ("tenuto_core", "tenuto_features")
TRAINING = (*FEATURES, "tenuto_training")


def code(workspace: Workspace) -> None:
    workspace.report("").mkdir(exist_ok=True)
    workspace.report("features.sha256").write_text(_hash(FEATURES) + "\n")
    workspace.report("training.sha256").write_text(_hash(TRAINING) + "\n")


def code_version() -> str:
    return f"{version('tenuto')}+{_hash(TRAINING)[:12]}"


def _hash(packages: tuple[str, ...]) -> str:
    hashes = (folder_hash(Path(str(files(package))), "*.py") for package in packages)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
