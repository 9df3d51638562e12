import pytest

from hosted import host, release


@pytest.fixture
def released(workspace, words_bundle, risk_bundle):
    for bundle in (words_bundle, risk_bundle):
        release(workspace, bundle, 1)
    return workspace


@pytest.fixture
def api(released):
    return host(released)
