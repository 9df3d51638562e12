"""`make test-cluster` runs these in a network of their own, which has only loopback."""

import secrets
import socket

import pytest

from clustered import Cluster
from servers import S3, MLflow
from tenuto_core.addresses import VARIABLES


@pytest.fixture(scope="session", autouse=True)
def isolated():
    """Ray's head listens on every interface, and looks for the address that reaches the internet."""
    if [name for _, name in socket.if_nameindex() if name.startswith(("en", "eth", "wl"))]:
        pytest.fail("run these with `make test-cluster`")


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patched:
        for name, value in server.variables.items():
            patched.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def mlflow(tmp_path_factory, postgresql, s3, request):
    with MLflow(tmp_path_factory.mktemp("mlflow"), postgresql.database(request), s3) as server:
        yield server


@pytest.fixture
def servers(postgresql, s3, request):
    """The variables of a ledger and a storage that nothing has used."""
    return {VARIABLES["ledger"]: postgresql.database(request), VARIABLES["storage"]: s3.prefix()}


@pytest.fixture
def shared(workspace, servers, monkeypatch):
    for name, value in servers.items():
        monkeypatch.setenv(name, value)
    return workspace


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgresql, s3, mlflow, request):
    variables = {VARIABLES["ledger"]: postgresql.database(request), VARIABLES["storage"]: s3.prefix()}
    variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with pytest.MonkeyPatch.context() as patched, Cluster(tmp_path_factory.mktemp("ray"), variables) as running:
        for name, value in (variables | {VARIABLES["mlflow"]: mlflow.url, VARIABLES["ray"]: running.address}).items():
            patched.setenv(name, value)
        yield running
