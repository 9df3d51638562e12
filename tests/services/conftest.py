import pytest
from threadpoolctl import threadpool_limits

from scheduled import Ward, found, train_in_this_process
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
def ward(founded, copy_of, monkeypatch):
    train_in_this_process(monkeypatch)
    with threadpool_limits(1):  # on such small arrays, threads only wait for each other
        yield Ward(copy_of(founded, "clinic"))
