"""What a newer Tenuto wrote is refused, and left as it was."""

import pytest

from planted import configure
from running import tenuto
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_training.bundle import MANIFEST, Bundle


def contents(workspace):
    files = (path for path in workspace.root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files if not path.name.endswith(("-wal", "-shm"))}


@pytest.mark.parametrize("command", [["keys", "create", "ward", "--scope", "admin"], ["train"], ["status"]])
def test_a_newer_workspace(workspace, command):
    before = contents(configure(workspace, format=2))
    assert "newer Tenuto" in tenuto("-C", workspace.root, *command, code=1)
    assert contents(workspace) == before


def test_a_newer_ledger(workspace):
    with (ledger := open_ledger(workspace)).begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    ledger.dispose()
    before = contents(workspace)
    assert "newer Tenuto" in tenuto("-C", workspace.root, "keys", "create", "ward", "--scope", "admin", code=1)
    assert contents(workspace) == before


def test_a_newer_bundle(tmp_path):
    (tmp_path / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(TenutoError, match="newer Tenuto"):
        Bundle.load(tmp_path)
