"""The stage that stands for the code. Once Tenuto is installed, other stages cannot depend on its source paths."""

from importlib.metadata import version

from tenuto_core.hashing import FEATURES, code_hash
from tenuto_core.workspace import Workspace


def code(workspace: Workspace) -> None:
    workspace.report("").mkdir(exist_ok=True)
    workspace.report("features.sha256").write_text(code_hash(FEATURES) + "\n")
    workspace.report("training.sha256").write_text(code_hash() + "\n")


def code_version() -> str:
    return f"{version('tenuto')}+{code_hash()[:12]}"
