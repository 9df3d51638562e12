import shutil

import pytest

from scheduled import Ward, found, train_in_this_process
from tenuto_core.workspace import Workspace
from watched import Clinic


@pytest.fixture
def clinic(workspace):
    return Clinic(workspace)


@pytest.fixture(scope="session")
def founded(empty_workspace, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        train_in_this_process(patched)
        return found(empty_workspace, tmp_path_factory.mktemp("founded"))


@pytest.fixture
def ward(founded, tmp_path, monkeypatch):
    train_in_this_process(monkeypatch)
    return Ward(Workspace(shutil.copytree(founded.root, tmp_path / "clinic")))
