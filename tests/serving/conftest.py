import pytest

from hosted import host


@pytest.fixture
def api(released):
    return host(released)
