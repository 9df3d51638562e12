from pathlib import Path

import pytest
from hypothesis import settings

from tenuto_core import process

process.prepare()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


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
def workspace(empty_workspace, tmp_path):
    import shutil

    from tenuto_core.workspace import Workspace

    return Workspace(shutil.copytree(empty_workspace.root, tmp_path / "workspace"))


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
