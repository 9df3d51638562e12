"""The servers that take the place of a workspace's own stores. They are named in the environment, never in a file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from tenuto_core.errors import TenutoError

BUNDLES, RECORDINGS, RETAINED = "bundles", "recordings", "retained"
OWNER = "owner"  # the mark of the ledger whose rows name these files
TUNE = "tune"  # in S3, while a sweep runs on a cluster
ERASED_KEY, ERASED_LIST = "erased.key", "erased.txt"
VARIABLES = {
    "storage": "TENUTO_STORAGE_URL",
    "ledger": "TENUTO_LEDGER_URL",
    "mlflow": "MLFLOW_TRACKING_URI",
    "ray": "RAY_ADDRESS",
}
EMBEDDED = {  # in the private folder, while there is no server for it
    "storage": (OWNER, BUNDLES, RECORDINGS, RETAINED, ERASED_KEY, ERASED_LIST),
    "ledger": ("ledger.db", "ledger.db-wal", "ledger.db-shm"),
    "mlflow": ("mlflow.db", "mlflow.db-wal", "mlflow.db-shm", "artifacts"),
}
FORMS = {
    "storage": (("s3",), "s3://BUCKET/PREFIX"),
    "ledger": (("postgresql", "postgresql+psycopg"), "postgresql://USER@HOST/DATABASE"),
    "mlflow": (
        ("http", "https", "postgresql", "postgresql+psycopg"),
        "https://HOST or postgresql://USER@HOST/DATABASE",
    ),
}
ESCAPED = "with any @ / # ? in a password written as %40 %2F %23 %3F"
DEMO = "demo"  # a file in the private folder of a workspace that must never reach a server
USES = "uses-{}"  # a file for each variable that the workspace has come to depend on


@dataclass(frozen=True, repr=False)  # they may hold passwords
class Addresses:
    storage: str | None = None
    ledger: str | None = None
    mlflow: str | None = None
    ray: str | None = None
    filling: bool = False  # whether they may be empty, since a move is about to fill them

    @classmethod
    def from_environment(cls, private: Path) -> Self:
        """For the workspace with this private folder."""
        if (private / DEMO).exists():
            return cls()
        given = {store: _given(name) for store, name in VARIABLES.items()}
        if given["mlflow"] == f"sqlite:///{private / 'mlflow.db'}":  # set so that MLflow's own tools find it
            given["mlflow"] = None
        if given["ray"] == "local":
            given["ray"] = None
        for store, (schemes, form) in FORMS.items():
            if (url := given[store]) and not _has_form(url, schemes):
                raise TenutoError(f"{VARIABLES[store]} must be like {form}, {ESCAPED}: correct it, or unset it")
        return cls(given["storage"], given["ledger"], given["mlflow"], given["ray"])

    def settle(self, private: Path) -> Self:
        """A variable that is set or forgotten by mistake must not split the workspace's history between two stores."""
        for store in EMBEDDED:
            variable, uses = VARIABLES[store], private / USES.format(VARIABLES[store])
            if not getattr(self, store) and uses.exists():
                raise TenutoError(f"this workspace is kept at {variable}: set it, or delete {uses} to do without")
            if getattr(self, store) and has_embedded(private, store):
                raise TenutoError(f"{variable} is set, but this workspace has its own: run `tenuto move`, or unset it")
        for store in EMBEDDED:
            if getattr(self, store):
                (private / USES.format(VARIABLES[store])).touch()
        return self


def has_embedded(private: Path, store: str) -> bool:
    return any((private / name).exists() for name in EMBEDDED[store])


def _given(variable: str) -> str | None:
    return re.sub("^postgres://", "postgresql://", os.environ.get(variable, "").strip()) or None


def _has_form(url: str, schemes: tuple[str, ...]) -> bool:
    """A password that is not escaped would be taken for part of the host or path, and be shown in errors."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return False
    escaped = parts.scheme == "s3" or url.count("@") == parts.netloc.count("@") <= 1
    return escaped and parts.scheme in schemes and bool(parts.netloc or parts.scheme.startswith("postgres"))
