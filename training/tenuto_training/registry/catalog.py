"""What is registered. The workspace's own store is read with SQL, since importing MLflow takes seconds."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from tenuto_training.registry.store import Store

if TYPE_CHECKING:
    from mlflow import MlflowClient

MOST_MODELS, MOST_VERSIONS = 1_000, 10_000  # MLflow's limits for one search
TABLES = (
    "registered_models",
    "registered_model_tags",
    "registered_model_aliases",
    "model_versions",
    "model_version_tags",
)


@dataclass(frozen=True)
class Registered:
    at: float
    tags: dict[str, str]
    aliases: dict[str, int]


@dataclass(frozen=True)
class Numbered:
    version: int
    at: float
    run_id: str
    tags: dict[str, str]


@dataclass(frozen=True)
class ThroughClient:
    client: MlflowClient

    def models(self, prefix: str) -> dict[str, Registered]:
        """By name. It may give others than those with this prefix."""
        return {
            each.name: Registered(
                each.creation_timestamp / 1000, each.tags, {a: int(v) for a, v in each.aliases.items()}
            )
            for each in self.client.search_registered_models(f"name LIKE '{prefix}%'", MOST_MODELS)
        }

    def versions(self, name: str) -> list[Numbered]:
        found = self.client.search_model_versions(f"name = '{name}'", MOST_VERSIONS, ["version_number DESC"])
        return [Numbered(int(v.version), v.creation_timestamp / 1000, v.run_id or "", v.tags) for v in reversed(found)]


@dataclass(frozen=True)
class FromFile:
    store: Store

    def models(self, prefix: str) -> dict[str, Registered]:
        def pairs(columns: str, table: str, name: str) -> dict[str, Any]:
            return dict(self._rows(f"SELECT {columns} FROM registered_model_{table} WHERE name = ?", name))

        return {
            name: Registered(at / 1000, pairs("key, value", "tags", name), pairs("alias, version", "aliases", name))
            for name, at in self._rows("SELECT name, creation_time FROM registered_models")
        }

    def versions(self, name: str) -> list[Numbered]:
        kept = "FROM model_versions WHERE name = ? AND current_stage != 'Deleted_Internal' ORDER BY version"
        rows = self._rows(f"SELECT version, creation_time, run_id {kept}", name)
        found = {version: Numbered(version, at / 1000, run_id or "", {}) for version, at, run_id in rows}
        for version, key, value in self._rows(
            "SELECT version, key, value FROM model_version_tags WHERE name = ?", name
        ):
            if version in found:
                found[version].tags[key] = value
        return list(found.values())

    def is_half_made(self) -> bool:
        """As while another process makes it, or after that one was killed."""
        tables = {name for (name,) in self._rows("SELECT name FROM sqlite_master")}
        return bool(self.store.file and self.store.file.exists()) and not tables >= set(TABLES)

    def _rows(self, query: str, *values: str) -> list[Any]:
        if not (file := self.store.file) or not file.exists():
            return []
        with (
            self.store.reaching(),
            closing(sqlite3.connect(f"file:{quote(str(file))}?mode=rw", timeout=30, uri=True)) as store,
        ):
            return store.execute(query, values).fetchall()
