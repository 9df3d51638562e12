"""`tenuto up` on two versions of each model, under load and ill treatment. `pytest -s` prints what is measured."""

import pytest

from endured import stock
from running import serving


@pytest.fixture(scope="module")
def clinic(empty_workspace, words_bundle, risk_bundle, tmp_path_factory):
    return stock(empty_workspace, tmp_path_factory.mktemp("endurance") / "clinic", words_bundle, risk_bundle)


@pytest.fixture(scope="module")
def up(clinic):
    with serving("-C", clinic.workspace.root, "up") as addresses:
        yield addresses
