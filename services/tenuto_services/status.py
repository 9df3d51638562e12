"""The state of a workspace and its services."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from tenuto_core.errors import RegistryDownError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.jobs import count_jobs
from tenuto_core.ledger.presence import is_present
from tenuto_core.ledger.releases import champion_of
from tenuto_core.ledger.traffic import serving_now
from tenuto_core.prediction import MODELS
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_services.monitor.health import is_silent, live_health
from tenuto_services.monitor.reading import read_batch
from tenuto_services.running import MODULES
from tenuto_services.scheduler.state import count_labels, retraining_state
from tenuto_services.supervisor import addresses_if_up, ask
from tenuto_training.registry import CHALLENGER, CHAMPION, Registry
from tenuto_training.registry.store import Store
from tenuto_training.release.state import follow_registry


def status(workspace: Workspace) -> dict[str, Any]:
    ledger, challengers, addresses = open_ledger(workspace), _challengers(workspace), addresses_if_up(workspace)
    behind = read_batch(workspace, ledger)  # the monitor may be down
    count_labels(workspace, ledger)
    with ledger.connect() as connection:
        up = {service: is_present(workspace, connection, service) for service in ("serving", *MODULES)}
        up |= {service: up[service] and not is_silent(connection, service) for service in ("monitor", "scheduler")}
        up["registry"] &= bool(challengers)
        serving: Mapping[str, int | None] = serving_now(connection) if up["serving"] else {}
        retraining = retraining_state(connection)
        figures = {model: health.described() for model, health in live_health(connection).items()}
        recordings, champions = count_jobs(connection), {model: champion_of(connection, model) for model in MODELS}
    if addresses:
        up["serving"] = bool(ready := ask(f"{addresses.api}/readyz"))
        serving = ready.json()["models"] if ready and ready.is_success else {}
        up["registry"] &= bool(Store.of(workspace).server or ask(f"{addresses.mlflow}/health"))
    services = {service: "up" if running else "down" for service, running in up.items()}
    if not (up["transcriber"] or environment.is_installed()):
        services["transcriber"] = "not installed"

    models = {}
    for model in MODELS:
        aliases = {CHAMPION: champions[model], CHALLENGER: challengers.get(model)}
        models[model] = {**aliases, "serving": serving.get(model), "monitoring": figures.get(model)}
    return {
        "workspace": workspace.settings.name,
        "interviews": sum(1 for _ in workspace.data("raw").glob("*/")),
        "services": services,
        "addresses": asdict(addresses) if addresses else None,
        "models": models,
        "recordings": recordings,
        "retraining": retraining,
        "behind": behind,
    }


def _challengers(workspace: Workspace) -> dict[str, int | None]:
    """Empty if MLflow's store cannot be read. Reading it also brings the ledger's champions up to date."""
    try:
        follow_registry(workspace, registry := Registry(workspace), open_ledger(workspace))
    except RegistryDownError as error:
        progress(str(error))
        return {}
    return {model: found.version if (found := registry.find(model, CHALLENGER)) else None for model in MODELS}
