"""Where MLflow keeps a workspace's runs and versions: in its own SQLite file, in PostgreSQL, or behind a server."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import quote, urlsplit

from tenuto_core import process
from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import RegistryDownError, TenutoError
from tenuto_core.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")  # the second is MLflow's word for a missing alias
PATIENCE = {  # its client would try a dead server for four minutes
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "PGCONNECT_TIMEOUT": "5",
}
CERTIFICATE = "MLFLOW_TRACKING_SERVER_CERT_PATH"
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True, repr=False)  # the URI may hold a password
class Store:
    uri: str
    artifacts: str | None  # a server has its own place for them
    file: Path | None = None

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        if not (uri := workspace.addresses.mlflow):
            file = workspace.private("mlflow.db")
            return cls(f"sqlite:///{quote(str(file))}", workspace.private("artifacts").as_uri(), file)
        if uri.startswith("http"):
            return cls(uri, None)
        if not (storage := workspace.addresses.storage):
            raise TenutoError("a database at {mlflow} holds no artifacts: set {storage} too".format_map(VARIABLES))
        return cls(uri, f"{storage.rstrip('/')}/mlflow")

    @property
    def server(self) -> str | None:
        """Its address, with no password."""
        parts = urlsplit(self.uri)
        return None if self.artifacts else parts._replace(netloc=parts.netloc.rpartition("@")[-1]).geturl().rstrip("/")

    def connect(self) -> MlflowClient:
        """Its faults are `RegistryDownError`s."""
        process.prepare()
        for name, value in PATIENCE.items() if not self.file else ():
            os.environ.setdefault(name, value)
        if not os.environ.get(CERTIFICATE):  # MLflow takes an empty one to mean that none is to be checked
            os.environ.pop(CERTIFICATE, None)
        from mlflow import MlflowClient

        with self.reaching():
            if self.uri.startswith("postgresql"):  # MLflow would try it for two minutes
                from sqlalchemy import NullPool, create_engine

                create_engine(self.uri, poolclass=NullPool).connect().close()
            return cast(MlflowClient, _Guarded(MlflowClient(self.uri, self.uri), self))

    def follow_move(self) -> None:
        """MLflow stores absolute paths. Rewrite them if the workspace has been moved or copied."""
        if not self.file:
            return
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE '%/.tenuto/artifacts'"
        with self.reaching(), closing(sqlite3.connect(self.file, timeout=30)) as connection, connection:
            for old in {location for (location,) in connection.execute(query)} - {self.artifacts}:
                for table, column in LOCATIONS:
                    connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, self.artifacts))

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not _is_a_fault(error):
                raise
            cause = str(error).partition("\n")[0][:500].replace(urlsplit(self.uri).password or "\0", "***")
            advice = f"restore {self.file}" if self.file else f"check {VARIABLES['mlflow']}, its token and certificate"
            raise RegistryDownError(f"MLflow's store cannot be read ({cause}): {advice}") from None


def _is_a_fault(error: Exception) -> bool:
    """Of the store or the way to it, as opposed to a mistake in this code or something that is simply not there."""
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError
    from mlflow import MlflowException
    from requests import RequestException
    from sqlalchemy.exc import SQLAlchemyError

    faults = (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error, Boto3Error, BotoCoreError, ClientError)
    return isinstance(error, faults) and getattr(error, "error_code", None) not in NOT_FOUND


@dataclass(frozen=True)
class _Guarded:
    client: MlflowClient
    store: Store

    def __getattr__(self, name: str) -> Any:
        return self.store.reaching()(getattr(self.client, name))


@contextmanager
def unless_missing() -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code not in NOT_FOUND:
            raise
