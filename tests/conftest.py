import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tenuto_core import process
from tenuto_core.addresses import VARIABLES

process.prepare()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="keep each test's ledger on a real PostgreSQL")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--postgresql"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sqlite")])
        items[:] = [item for item in items if not item.get_closest_marker("sqlite")]


@pytest.fixture(scope="session", autouse=True)
def no_servers_of_the_developer():
    with pytest.MonkeyPatch.context() as patched:
        for name in VARIABLES.values():
            patched.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def postgresql(tmp_path_factory):
    from servers import PostgreSQL

    with PostgreSQL(tmp_path_factory.mktemp("postgresql")) as server:
        yield server


@pytest.fixture
def copy_of(request, tmp_path):
    """A workspace for this test alone. With `--postgresql`, its ledger is moved to a database of its own."""
    from tenuto_core.workspace import Workspace

    def copy(original, name="workspace"):
        root = shutil.copytree(original.root, tmp_path / name)
        if not request.config.getoption("--postgresql"):
            return Workspace(root)
        from tenuto_services.care.moving import move

        url = request.getfixturevalue("postgresql").database(request)
        request.getfixturevalue("monkeypatch").setenv(VARIABLES["ledger"], url)
        move(Workspace(root))
        return Workspace(root)

    return copy


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora are not beside the checkout, in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    from tenuto_core.versioning import create_workspace

    return create_workspace(tmp_path_factory.mktemp("empty") / "clinic")


@pytest.fixture
def workspace(empty_workspace, copy_of):
    return copy_of(empty_workspace)


@pytest.fixture(scope="session")
def minilm():
    from tenuto_core.settings import EncoderSettings
    from tenuto_features.text.source import resolve

    return resolve(EncoderSettings(name="all-MiniLM-L6-v2", revision="main", pooling="mean", languages=[]))


@pytest.fixture(scope="session")
def severity_trained():
    from planted import text_examples, train_severity

    return train_severity(text_examples())


@pytest.fixture(scope="session")
def risk_bundle():
    from planted import train_risk, voice_examples

    return train_risk(voice_examples())


@pytest.fixture(scope="session")
def words_bundle(minilm):
    from hosted import train_on_words

    return train_on_words(minilm)


@pytest.fixture
def released(workspace, words_bundle, risk_bundle):
    from hosted import release

    for bundle in (words_bundle, risk_bundle):
        release(workspace, bundle, 1)
    return workspace
