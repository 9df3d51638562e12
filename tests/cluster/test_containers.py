"""The command of each of Tenuto's containers in the compose file, as a process, until its health check passes."""

import json
import re
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

from running import eventually
from servers import RayNode, Server, program
from tenuto_core import process
from tenuto_features.speech import environment
from tenuto_services.supervisor import ask

COMPOSE = Path(__file__).parents[2] / "infra" / "compose.yaml"
ORDER = ("s3", "bucket", "workspace", "mlflow", "ray-head", "ray-worker", "serve", "registry", "monitor", "scheduler")


def test_the_compose_files_commands_come_up_healthy(postgresql, tmp_path):
    given = {name: secrets.token_hex(16) for name in re.findall(r"(?<!\$)\$\{(\w+)", COMPOSE.read_text())}
    text = subprocess.check_output([program("docker-compose"), "-f", COMPOSE, "config", "--format=json"], env=given)
    text = re.sub(r"\b(s3|mlflow|ray-head):(?=\d)", "127.0.0.1:", text.decode())
    services = json.loads(text.replace("@postgres:5432", f"@127.0.0.1:{postgresql.port}"))["services"]
    psql = [
        program("psql"),
        "--set=ON_ERROR_STOP=1",
        "--file",
        COMPOSE.parent / "compose/databases.sql",
        postgresql.url(),
    ]
    subprocess.run(psql, env=given, check=True)
    for folder in ("workspace", "settings"):
        (tmp_path / folder).mkdir()

    def healthy(name):
        check = services[name]["healthcheck"]["test"][1:]
        return not subprocess.run(check, capture_output=True).returncode

    with ExitStack() as stack:
        for name in (*ORDER, "transcriber"):
            service, folder = services[name], tmp_path / services[name].get("working_dir", f"/{name}")[1:]
            (first, *rest), settings = service["command"], service["environment"]
            command = [program(first), *rest]
            if service["restart"] == "no":
                folder.mkdir(exist_ok=True)
                subprocess.run(command, cwd=folder, env=process.child_environment() | settings, check=True)
            elif first == "ray":
                stack.enter_context(RayNode(folder, settings, *rest[2:]))
                eventually(lambda name=name: healthy(name))
            elif name == "transcriber" and not environment.is_installed():  # it is installing WhisperX, or trying to
                stack.enter_context(Server(folder, command, settings, lambda: ask("http://127.0.0.1:8004/healthz")))
            else:
                stack.enter_context(Server(folder, command, settings, lambda name=name: healthy(name)))
        assert "tenuto_heartbeat_timestamp_seconds" in ask("http://127.0.0.1:8000/metrics").text
    ours = {name for name, service in services.items() if service["image"].startswith("tenuto")}
    assert ours <= {*ORDER, "transcriber"}
