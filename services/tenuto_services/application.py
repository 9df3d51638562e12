"""The endpoints as an application for `serve deploy`, on a Ray cluster that has no workspace on its disks."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenuto_core import process
from tenuto_core.addresses import VARIABLES
from tenuto_core.errors import TenutoError
from tenuto_core.settings import Settings, checked, read_yaml
from tenuto_core.workspace import Workspace
from tenuto_serving.options import LOGGING, http_options

if TYPE_CHECKING:
    from tenuto_serving.replicas import Routes

# Reserved, so that an autoscaler sees the demand, and no replica lands on a head or on a command's own node.
CPUS = {"severity": 1.0, "risk": 0.25, "api": 0.25, "shadow": 0.25}


def serve_config(workspace: Workspace, host: str, port: int, gpus: float | None) -> dict[str, Any]:
    """It holds no address or secret. Replicas take those from their node's environment."""
    _require_servers(workspace)
    params, _ = (workspace.root / "params.yaml").read_text(encoding="utf-8-sig"), workspace.settings
    arguments = {"params": params} | ({} if gpus is None else {"gpus": gpus})
    application = {"name": "tenuto", "route_prefix": "/", "import_path": f"{__name__}:build", "args": arguments}
    return {
        "proxy_location": "EveryNode",
        "http_options": http_options(host, port),
        "logging_config": dict(LOGGING),
        "applications": [application | {"logging_config": dict(LOGGING)}],
    }


def build(args: Mapping[str, Any]) -> Any:
    """Serve calls this, with the config's `args`."""
    process.prepare()
    from tenuto_serving.deployments import application

    if not (params := args.get("params")):
        raise TenutoError("args.params must be the text of the workspace's params.yaml: see `tenuto serve-config`")
    settings = checked(Settings, read_yaml(params, "args.params"), "args.params")
    return application(partial(_open, params), settings.serving, further_routes(), CPUS, args.get("gpus"))


def further_routes() -> list[Routes]:
    from tenuto_services.console import console_routes
    from tenuto_services.metrics import metrics_routes

    return [lambda backend: metrics_routes(backend.ledger), console_routes]


def _open(params: str) -> Workspace:
    process.prepare()
    workspace = Workspace(Path(tempfile.mkdtemp(prefix="tenuto-")))
    (workspace.root / "params.yaml").write_text(params, encoding="utf-8")
    _require_servers(workspace)
    return workspace


def _require_servers(workspace: Workspace) -> None:
    if not (workspace.addresses.ledger and workspace.addresses.storage):
        raise TenutoError("replicas on a cluster share no disk: set {ledger} and {storage}".format_map(VARIABLES))
