"""MLflow's versions and aliases. Nothing outside this package imports MLflow."""

import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenuto_core.errors import NotReadyError, RegistryDownError, TenutoError
from tenuto_core.hashing import folder_hash
from tenuto_core.ledger.bonds import check_bond, is_shared, mark_for
from tenuto_core.prediction import MODELS
from tenuto_core.workspace import Workspace
from tenuto_training.bundle import Bundle
from tenuto_training.card import model_card
from tenuto_training.registry.catalog import FromFile, ThroughClient
from tenuto_training.registry.runs import Runs
from tenuto_training.registry.store import Store, unless_missing

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
CHALLENGER = "challenger"
ARTIFACT = "bundle"
ERASED = "trained_on_erased"  # a version's tag
OWNER = "tenuto.ledger"  # a model's tag, which holds its ledger's mark


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    aliases: list[str]
    registered_name: str
    run_id: str
    bundle_hash: str
    trained_on_erased: bool = False


class Registry:
    """A workspace's models. Its own store is opened directly, so no server has to be running."""

    def __init__(self, workspace: Workspace) -> None:
        self.store, self._workspace, self._prefix = Store.of(workspace), workspace, workspace.settings.name
        self._catalog: FromFile | ThroughClient = FromFile(self.store)
        if not self.store.file or self._catalog.is_half_made():
            self._catalog = ThroughClient(self.client)
        models = self._catalog.models(self._prefix)
        prefixes = {prefix for prefix, _, model in (name.rpartition("-") for name in models) if model in MODELS}
        if self.store.file and prefixes and self._prefix not in prefixes:  # versions would start again at 1
            raise TenutoError(f"`name` in params.yaml cannot change once models are registered: it was {min(prefixes)}")
        if is_shared(workspace, "mlflow"):  # another's champion would be served as this one's
            marks = [models[name].tags.get(OWNER) for name in models.keys() & map(self._registered_name, MODELS)]
            check_bond(workspace, "mlflow", marks, RegistryDownError)

    @cached_property
    def client(self) -> MlflowClient:
        with self._workspace.lock("registry", "MLflow's store is being set up: try again", wait=120):
            client = self.store.connect()
            client.search_registered_models(max_results=1)  # makes the tables
            self.store.follow_move()
        return client

    def runs(self, model: str) -> Runs:
        return Runs(self.client, self._registered_name(model), self.store.artifacts)

    def register(self, folder: Path, after: int = 0) -> tuple[Version, bool]:
        """Make the bundle in this folder the challenger. It gets a new version only if it is new; say whether.

        A new one is numbered above `after`, so that a store which was lost gives no number a second meaning.
        """
        bundle, bundle_hash = Bundle.load(folder), folder_hash(folder)
        known = next((v for v in self.versions(bundle.model) if v.bundle_hash == bundle_hash), None)
        version = known or self._add(folder, bundle, bundle_hash, after)
        if CHALLENGER not in version.aliases:
            self.set_alias(version, CHALLENGER)
        return self.require(bundle.model, version.version), known is None

    def versions(self, model: str) -> list[Version]:
        title = self._registered_name(model)
        aliases = found.aliases if (found := self._catalog.models(title).get(title)) else {}
        return [
            Version(
                model,
                each.version,
                sorted(alias for alias, number in aliases.items() if number == each.version),
                title,
                each.run_id,
                each.tags.get("bundle_hash", ""),
                ERASED in each.tags,
            )
            for each in self._catalog.versions(title)
        ]

    def find(self, model: str, which: str | int) -> Version | None:
        """By alias or by number."""
        return next((each for each in self.versions(model) if which in (each.version, *each.aliases)), None)

    def champion(self, model: str) -> tuple[int | None, float] | None:
        """If the model is registered: the version that holds the alias, and when its first was registered."""
        found = self._catalog.models(title := self._registered_name(model)).get(title)
        return (found.aliases.get(CHAMPION), found.at) if found else None

    def require(self, model: str, which: str | int) -> Version:
        if found := self.find(model, which):
            return found
        if isinstance(which, int):
            raise TenutoError(f"{model} has no version {which}: see `tenuto models`")
        promotable = which == CHAMPION and self.find(model, CHALLENGER)
        raise NotReadyError(f"{model} has no {which}: run `tenuto {f'promote {model}' if promotable else 'train'}`")

    def fetch(self, version: Version) -> Bundle:
        with tempfile.TemporaryDirectory() as scratch:
            with unless_missing():
                self.client.download_artifacts(version.run_id, ARTIFACT, scratch)
            try:
                bundle = Bundle.load(Path(scratch, ARTIFACT))
            except TenutoError as error:
                raise TenutoError(f"{version.name} version {version.version}: {error}") from None
        if bundle.model != version.name:  # it was registered by hand, under the other model's name
            raise TenutoError(f"{version.name} version {version.version} holds a {bundle.model} model: use another")
        return bundle

    def set_alias(self, version: Version, alias: str) -> None:
        self.client.set_registered_model_alias(version.registered_name, alias, str(version.version))

    def mark_erased(self, versions: Iterable[tuple[str, int]]) -> None:
        """Tag these as trained on someone who has since been erased. One that has been deleted is passed over."""
        for model, number in versions:
            if found := self.find(model, number):
                self.client.set_model_version_tag(found.registered_name, str(number), ERASED, "true")

    def add_version(self, model: str, run_id: str, tags: dict[str, str], card: str | None, after: int) -> Version:
        """Of the bundle that this run holds, numbered above `after`."""
        title, source = self._registered_name(model), f"{self.client.get_run(run_id).info.artifact_uri}/{ARTIFACT}"
        if not self.client.search_registered_models(f"name = '{title}'"):
            self.client.create_registered_model(title, {OWNER: (mark := mark_for(self._workspace, "mlflow"))})
            check_bond(self._workspace, "mlflow", [mark], RegistryDownError)
        while True:
            created = self.client.create_model_version(title, source, run_id, tags, description=card)
            if int(created.version) > after:
                return self.require(model, int(created.version))
            self.client.delete_model_version(title, str(created.version))

    def listing(self, model: str, most: int) -> dict[str, Any]:
        """Its latest versions and its challenger, for the console."""
        found = self._catalog.models(title := self._registered_name(model)).get(title)
        versions = [asdict(each) for each in self._catalog.versions(title)[::-1][:most]]
        return {"name": title, "versions": versions, CHALLENGER: found and found.aliases.get(CHALLENGER)}

    def _add(self, folder: Path, bundle: Bundle, bundle_hash: str, after: int) -> Version:
        from tenuto_training.registry.pyfunc import describe_as_pyfunc

        run_id = self._run_of(bundle)
        with tempfile.TemporaryDirectory() as scratch:
            describe_as_pyfunc(bundle, Path(scratch))
            for files in (folder, scratch):
                self.client.log_artifacts(run_id, str(files), ARTIFACT)
        return self.add_version(bundle.model, run_id, {"bundle_hash": bundle_hash}, model_card(bundle), after)

    def _registered_name(self, model: str) -> str:
        if model not in MODELS:
            raise TenutoError(f"there is no model {model!r}: use {' or '.join(MODELS)}")
        return f"{self._prefix}-{model}"

    def _run_of(self, bundle: Bundle) -> str:
        """The run that trained it, or a new one for a bundle that `dvc pull` brought from another store.

        A recalibrated one gets its own too, or its files would replace those of the version that it came from.
        """
        if not (recalibrated := "recalibrated" in bundle.lineage):
            with unless_missing():
                return str(self.client.get_run(bundle.lineage["run_id"]).info.run_id)
        runs, tags = self.runs(bundle.model), {key: str(value) for key, value in bundle.lineage.items()}
        run_id = runs.start("recalibrate" if recalibrated else "pulled", bundle.config.get("recalibration", {}), tags)
        runs.log_metrics(run_id, {} if recalibrated else bundle.metrics)
        runs.end(run_id)
        return run_id
