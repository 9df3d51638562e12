"""`tenuto move`, `service` and `serve-config`, and their JSON in words."""

import io
from argparse import Namespace
from contextlib import suppress

from tenuto.cli.commands import wait
from tenuto.cli.display import Json, show
from tenuto_core.workspace import Workspace

PORTS = {"serving": 8000}
HEALTH_PORT = 8001
MOVED = {"rows": "rows of the ledger", "files": "files", "runs": "MLflow runs", "versions": "model versions"}


def move(arguments: Namespace) -> None:
    from tenuto_services.care.moving import move

    show(arguments, move(Workspace.open(arguments.workspace), arguments.lost), _moved)


def service(arguments: Namespace) -> None:
    from tenuto_services.ports import claim_port, url_of
    from tenuto_services.running import Pulse, health_checks, keep_turning

    name, host = arguments.name, arguments.host
    workspace = (Workspace.open if name == "scheduler" else Workspace.of_settings)(arguments.workspace)
    port = claim_port(host, PORTS.get(name, HEALTH_PORT) if arguments.port is None else arguments.port)
    shown, words = {"service": name, "url": url_of(host, port)}, "{service} is at {url}. Ctrl-C stops it.".format_map
    _ = workspace.settings, workspace.addresses  # a mistake in these is told at once, and an outage is waited out
    with suppress(KeyboardInterrupt):
        if name == "serving":
            from tenuto_core.ledger import open_ledger
            from tenuto_services.supervisor import endpoints

            open_ledger(workspace)  # no replica could start without it
            with endpoints(workspace, host, port):
                show(arguments, shown, words)
                wait()
        with health_checks(name, pulse := Pulse(), host, port):
            show(arguments, shown, words)
            keep_turning(workspace, name, pulse)


def serve_config(arguments: Namespace) -> None:
    from tenuto_services.application import serve_config

    workspace = Workspace.of_settings(arguments.workspace)
    show(arguments, serve_config(workspace, arguments.host, arguments.port, arguments.gpus), _as_yaml)


def _as_yaml(config: Json) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.scalarstring import walk_tree

    walk_tree(config)  # params.yaml is shown line by line
    YAML().dump(config, text := io.StringIO())
    return text.getvalue().rstrip("\n")


def _moved(result: Json) -> str:
    counts = ", ".join(f"{count:,} {MOVED[kind]}" for kind, count in result["moved"].items())
    lines = [
        f"Moved {counts or 'nothing more'}.",
        f"From now on this workspace needs {', '.join(result['variables'])}.",
    ]
    if result["kept"]:
        lines.append(
            f"The old stores are in {result['kept']}. They hold patients' data: delete them once you are sure."
        )
    return "\n".join(lines)
