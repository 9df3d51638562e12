"""A Ray cluster of two machines, which see neither the tests' files nor each other's."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from running import TENUTO, eventually, serving
from servers import RayNode
from tenuto_services.ports import free_port
from tenuto_services.supervisor import ask

SERVE = Path(sys.executable).with_name("serve")
NOTICED_SOON = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}


class Cluster(ExitStack):
    def __init__(self, folder, variables):
        super().__init__()
        port, dashboard = free_port(0), free_port(0)
        self.folder, self.address, self.dashboard = folder, f"127.0.0.1:{port}", f"http://127.0.0.1:{dashboard}"
        head = [
            "--head",
            f"--port={port}",
            f"--dashboard-port={dashboard}",
            "--num-cpus=1",
            "--resources",
            '{"head": 1}',
        ]
        self.head = RayNode(folder / "head", variables, *head, "--system-config", json.dumps(NOTICED_SOON))
        worker = [f"--address={self.address}", "--num-cpus=2", "--dashboard-agent-listen-port=0"]
        self.worker = RayNode(folder / "worker", variables, *worker)

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.head)
            stack.enter_context(self.worker)
            self.push(stack.pop_all())
        return self

    def deploy(self, workspace):
        """Gives the API's address, once it is ready."""
        command = [*TENUTO, "-C", workspace.root, "serve-config", "--port", str(port := free_port(0))]
        (config := self.folder / "serve.yaml").write_bytes(subprocess.check_output(command))
        subprocess.run([SERVE, "deploy", config, "--address", self.dashboard], check=True)
        eventually(lambda: is_ready(f"http://127.0.0.1:{port}"), 240)
        return f"http://127.0.0.1:{port}"


def is_ready(url):
    return (response := ask(f"{url}/readyz")) and response.is_success


@contextmanager
def service(folder, name):
    with serving("-C", folder, "service", name) as shown:
        eventually(lambda: is_ready(shown["url"]), 120)
        yield shown
