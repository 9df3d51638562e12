"""A real Prometheus, on the configuration and rules in `infra/`."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tenuto_services.ports import free_port
from tenuto_services.supervisor import ask

INFRA = Path(__file__).parents[1] / "infra"
needs_prometheus = pytest.mark.skipif(not shutil.which("prometheus"), reason="Prometheus is not installed")


@contextmanager
def prometheus(api, folder):
    """Gives a function from a query to its results, each with its labels and its `number`."""
    config = (INFRA / "prometheus.yml").read_text().replace("8000", str(httpx.URL(api).port)).replace("15s", "1s")
    (folder / "prometheus.yml").write_text(config)
    shutil.copy(INFRA / "alerts.yml", folder)
    address = f"127.0.0.1:{free_port(0)}"

    def query(expression):
        response = ask(httpx.URL(f"http://{address}/api/v1/query", params={"query": expression}))
        results = response.json()["data"]["result"] if response and response.is_success else []
        return [result["metric"] | {"number": float(result["value"][1])} for result in results]

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen(["prometheus", *options], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            yield query
        finally:
            server.terminate()
