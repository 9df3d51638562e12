"""The servers that take the place of a workspace's own stores. They are named in the environment, never in a file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from tenuto_core.errors import TenutoError

BUNDLES, RECORDINGS, RETAINED = "bundles", "recordings", "retained"
TUNE = "tune"  # in S3, while a sweep runs on a cluster
ERASED_KEY, ERASED_LIST = "erased.key", "erased.txt"
VARIABLES = {
    "storage": "TENUTO_STORAGE_URL",
    "ledger": "TENUTO_LEDGER_URL",
    "mlflow": "MLFLOW_TRACKING_URI",
    "ray": "RAY_ADDRESS",
}
EMBEDDED = {  # in the private folder, while there is no server for it
    "storage": (BUNDLES, RECORDINGS, RETAINED, ERASED_KEY, ERASED_LIST),
    "ledger": ("ledger.db", "ledger.db-wal", "ledger.db-shm"),
    "mlflow": ("mlflow.db", "mlflow.db-wal", "mlflow.db-shm", "artifacts"),
}
FORMS = {
    "storage": (("s3",), "s3://BUCKET/PREFIX"),
    "ledger": (("postgresql", "postgres", "postgresql+psycopg"), "postgresql://USER@HOST/DATABASE"),
    "mlflow": (
        ("http", "https", "postgresql", "postgresql+psycopg"),
        "https://HOST or postgresql://USER@HOST/DATABASE",
    ),
}
DEMO = "demo"  # a file in the private folder of a workspace that must never reach a server
USES = "uses-{}"  # a file for each variable that the workspace has come to depend on


@dataclass(frozen=True, repr=False)  # they may hold passwords
class Addresses:
    storage: str | None = None
    ledger: str | None = None
    mlflow: str | None = None
    ray: str | None = None

    @classmethod
    def from_environment(cls, private: Path) -> Self:
        """For the workspace with this private folder."""
        if (private / DEMO).exists():
            return cls()
        given = {store: os.environ.get(name, "").strip() or None for store, name in VARIABLES.items()}
        if given["mlflow"] == f"sqlite:///{private / 'mlflow.db'}":  # set so that MLflow's own tools find it
            given["mlflow"] = None
        if given["ray"] == "local":
            given["ray"] = None
        for store, (schemes, form) in FORMS.items():
            if (url := given[store]) and not _has_form(url, schemes):
                raise TenutoError(f"{VARIABLES[store]} must be like {form}: correct it, or unset it")
        return cls(**given)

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


def _has_form(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in schemes and bool(parts.netloc or parts.scheme.startswith("postgres"))  # or a Unix socket
