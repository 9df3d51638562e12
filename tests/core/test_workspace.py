import os

import pytest

import tenuto
from tenuto_core import process
from tenuto_core.errors import TenutoError
from tenuto_core.scale import Scale
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace


def test_init_keeps_its_options_and_the_comments(tmp_path):
    workspace = create_workspace(tmp_path / "my clinic's", Scale.parse("0:59:10"), "owner/encoder")
    settings = workspace.settings
    assert (settings.name, settings.scale.high, settings.encoder.name) == ("my-clinic-s", 59, "owner/encoder")
    assert "# abstain on" in (workspace.root / "params.yaml").read_text()
    assert workspace.private("").stat().st_mode & 0o077 == 0


def test_init_overwrites_nothing(workspace, tmp_path):
    with pytest.raises(TenutoError, match="already a workspace"):
        create_workspace(workspace.root)
    (tmp_path / "params.yaml").write_text("theirs: 1")
    with pytest.raises(TenutoError, match="of its own"):
        create_workspace(tmp_path)
    assert (tmp_path / "params.yaml").read_text() == "theirs: 1"


def test_a_plain_folder_is_no_workspace(tmp_path):
    with pytest.raises(TenutoError, match="tenuto init"):
        Workspace.open(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs:", "epoks:", "severity: unknown key `epoks`; the nearest known one is `epochs`"),
        ("hidden: [16, 32]", "hidden: [10]", "severity.grid.hidden.0"),
        ("scale: phq8", "scale: phq7", "is no scale"),
        ("seeds: [0, 1]", "seeds: [0, 1", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(workspace, old, new, message):
    path = workspace.root / "params.yaml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(TenutoError, match=message):
        _ = workspace.settings


@pytest.mark.parametrize(("given", "kept"), [("30", "30"), ("1500000000", "86400")])
def test_the_hubs_timeout_is_one_that_a_socket_can_wait_for(monkeypatch, given, kept):
    monkeypatch.setenv(process.HUB_TIMEOUT, given)
    process.prepare()
    assert os.environ[process.HUB_TIMEOUT] == kept


def test_loading_a_model_from_python_turns_telemetry_off_first(workspace, monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY")
    with pytest.raises(TenutoError, match="no champion"):
        tenuto.load("severity", workspace=workspace.root)
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
