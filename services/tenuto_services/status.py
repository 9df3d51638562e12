"""The state of a workspace and its services."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from tenuto_core.errors import RegistryDownError, TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.jobs import count_jobs
from tenuto_core.ledger.releases import champion_of
from tenuto_core.prediction import MODELS
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.speech import environment
from tenuto_services.monitor.health import is_silent, live_health
from tenuto_services.monitor.reading import read_batch
from tenuto_services.scheduler.state import count_labels, retraining_state
from tenuto_services.supervisor import addresses_if_up, ask
from tenuto_training.registry import CHALLENGER, CHAMPION, Registry
from tenuto_training.release.state import follow_registry


def status(workspace: Workspace) -> dict[str, Any]:
    challengers, addresses = _challengers(workspace), addresses_if_up(workspace)
    services, serving = {"serving": "down", "registry": "down"}, dict[str, int | None]()
    services["transcriber"] = _transcriber(workspace)
    if addresses:
        if ready := ask(f"{addresses.api}/readyz"):
            services["serving"] = "up"
            serving = ready.json()["models"] if ready.is_success else {}
        if challengers and ask(f"{addresses.mlflow}/health"):
            services["registry"] = "up"
    behind = read_batch(workspace, ledger := open_ledger(workspace))  # the monitor may be down
    count_labels(workspace, ledger)
    with ledger.connect() as connection:
        retraining = retraining_state(connection)
        for service in ("monitor", "scheduler"):
            alive = addresses and not is_silent(connection, service)
            services[service] = "up" if alive else "down"
        figures = {model: health.described() for model, health in live_health(connection).items()}
        recordings, champions = count_jobs(connection), {model: champion_of(connection, model) for model in MODELS}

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
        registry = Registry(workspace)
    except RegistryDownError as error:
        progress(str(error))
        return {}
    follow_registry(workspace, registry, open_ledger(workspace))
    return {model: found.version if (found := registry.find(model, CHALLENGER)) else None for model in MODELS}


def _transcriber(workspace: Workspace) -> str:
    if not environment.is_installed():
        return "not installed"
    with suppress(TenutoError), workspace.lock("transcriber", "it is running"):
        return "down"
    return "up"
