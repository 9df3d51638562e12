import pytest

from tenuto_core.addresses import DEMO, VARIABLES, Addresses
from tenuto_core.cluster import ray_for
from tenuto_core.errors import TenutoError
from tenuto_core.hashing import code_hash, require_code
from tenuto_core.ledger import open_ledger
from tenuto_core.workspace import Workspace
from tenuto_services.application import serve_config
from tenuto_services.ports import free_port

LEDGER = "postgresql://tenuto:secret@127.0.0.1:1/unused"


def test_blanks_and_the_workspaces_own_mlflow_mean_the_embedded_stores(workspace, monkeypatch):
    own = f"sqlite:///{workspace.private('mlflow.db')}"
    for store, value in {"ledger": " ", "storage": "", "mlflow": own, "ray": "local"}.items():
        monkeypatch.setenv(VARIABLES[store], value)
    assert workspace.addresses == Addresses()


@pytest.mark.parametrize(
    ("store", "value"),
    [
        ("ledger", "mysql://a:secret@b/c"),
        ("ledger", "postgresql://a:secret@[b"),
        ("ledger", "postgresql://a:b@secret@c/d"),
        ("mlflow", "http://a:b/secret@c"),
        ("mlflow", "http://a:1#secret@c"),
        ("storage", "bucket"),
        ("mlflow", "a:5000"),
    ],
)
def test_an_address_of_another_form_is_refused_and_not_repeated(workspace, monkeypatch, store, value):
    monkeypatch.setenv(VARIABLES[store], value)
    with pytest.raises(TenutoError, match=f"{VARIABLES[store]} must be like") as raised:
        _ = workspace.addresses
    assert "secret" not in str(raised.value)


def test_a_variable_that_is_set_late_or_forgotten_splits_no_history(workspace, copy_of, monkeypatch):
    unused = copy_of(workspace, "unused")
    open_ledger(workspace)
    monkeypatch.setenv(VARIABLES["ledger"], LEDGER)
    with pytest.raises(TenutoError, match="run `tenuto move`"):
        open_ledger(Workspace(workspace.root))
    assert unused.addresses.ledger == LEDGER and "secret" not in repr(unused) + repr(unused.addresses)
    monkeypatch.delenv(VARIABLES["ledger"])
    with pytest.raises(TenutoError, match="is kept at TENUTO_LEDGER_URL"):
        open_ledger(Workspace(unused.root))


def test_a_demo_reaches_no_server(workspace, monkeypatch):
    workspace.private(DEMO).touch()
    for name in VARIABLES.values():
        monkeypatch.setenv(name, LEDGER)
    assert workspace.addresses == Addresses()


@pytest.mark.parametrize(("address", "cause"), [("ray://127.0.0.1:1", "HOST:PORT"), ("127.0.0.1:{}", "no Ray cluster")])
def test_a_ray_that_cannot_be_joined_is_named(workspace, address, cause):
    with pytest.raises(TenutoError, match=cause):
        ray_for(Workspace(workspace.root, Addresses(ray=address.format(free_port(0)))))


def test_a_node_with_other_code_does_no_work():
    require_code(code_hash())
    with pytest.raises(TenutoError, match="another build"):
        require_code("0" * 64)


def test_serves_config_needs_shared_stores_and_names_none(workspace):
    with pytest.raises(TenutoError, match="share no disk"):
        serve_config(workspace, "127.0.0.1", 8000, None)
    config = serve_config(Workspace(workspace.root, Addresses("s3://bucket", LEDGER)), "127.0.0.1", 8000, 0.5)
    assert config["applications"][0]["args"] == {"params": (workspace.root / "params.yaml").read_text(), "gpus": 0.5}
    assert "secret" not in str(config) and "bucket" not in str(config)
