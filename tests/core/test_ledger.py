import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tenuto_core import ledger
from tenuto_core.errors import TenutoError
from tenuto_core.ledger import keys, tables


def test_the_migrations_give_the_tables(workspace):
    with ledger.open_ledger(workspace).connect() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == ledger.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_a_key_is_stored_hashed_and_can_be_revoked_and_replaced(workspace):
    engine = ledger.open_ledger(workspace)
    key = keys.create_key(engine, "ward", ["predict"])
    assert keys.holder_of(engine, key).scopes == ["predict"]
    assert not any(key.encode() in path.read_bytes() for path in workspace.private("").glob("ledger.db*"))
    with pytest.raises(TenutoError, match="already named"):
        keys.create_key(engine, "ward", ["label"])
    keys.revoke_key(engine, "ward")
    assert keys.holder_of(engine, keys.create_key(engine, "ward", ["label"])).scopes == ["label"]
    assert keys.holder_of(engine, key) is None
    assert [entry["revoked"] for entry in keys.list_keys(engine)] == [True, False]
