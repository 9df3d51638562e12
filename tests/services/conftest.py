import pytest

from watched import Clinic


@pytest.fixture
def clinic(workspace):
    return Clinic(workspace)
