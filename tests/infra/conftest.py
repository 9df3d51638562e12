import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from servers import TOOLS


@pytest.fixture(scope="session")
def infra():
    return Path(__file__).parents[2] / "infra"


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name, path=TOOLS) or shutil.which(name) or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def secrets(infra):
    """A value for each variable that the compose file reads."""
    return {name: f"given-{name}" for name in re.findall(r"(?<!\$)\$\{(\w+)", (infra / "compose.yaml").read_text())}


@pytest.fixture(scope="session")
def compose(infra, program):
    """Has Compose check the file against its schema and resolve it, with only these variables."""
    command = [program("docker-compose"), "--file", infra / "compose.yaml", "--env-file", os.devnull, "--profile", "*"]
    return lambda variables: subprocess.run(
        [*command, "config", "--format", "json"], env=variables, capture_output=True, text=True
    )


@pytest.fixture(scope="session")
def services(compose, secrets):
    done = compose(secrets)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="session")
def manifests(infra, program, empty_workspace, tmp_path_factory):
    """Built as the docs say, with a workspace's own settings."""
    folder = shutil.copytree(infra / "kubernetes", tmp_path_factory.mktemp("infra") / "kubernetes")
    workspace = shutil.copytree(empty_workspace.root, folder.parent / "workspace")
    shutil.copy(workspace / "params.yaml", folder)
    stores = {"TENUTO_LEDGER_URL": "postgresql://127.0.0.1:1/unused", "TENUTO_STORAGE_URL": "s3://unused"}
    command = [Path(sys.executable).with_name("tenuto"), "-C", workspace, "serve-config", "--host", "0.0.0.0"]
    (folder / "serve.yaml").write_bytes(subprocess.check_output(command, env=os.environ | stores))
    texts = [subprocess.check_output([program("kubectl"), "kustomize", each]) for each in (folder, folder / "train")]
    return [each for text in texts for each in YAML(typ="safe").load_all(text)]


@pytest.fixture(scope="session")
def clusters(manifests):
    """The Ray cluster of each of KubeRay's resources, by kind."""
    fields = {"RayService": "rayClusterConfig", "RayJob": "rayClusterSpec"}
    return {each["kind"]: each["spec"][fields[each["kind"]]] for each in manifests if each["kind"] in fields}


@pytest.fixture(scope="session")
def pods(manifests, clusters):
    """A Pod from every template, by name, with the label and volumes that its controller would add."""
    made = {}

    def add(name, template, labels=(), claims=()):
        labels = template["metadata"]["labels"] | dict(labels)
        claimed = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
        spec = template["spec"] | {"volumes": template["spec"]["volumes"] + claimed}
        metadata = {"name": name, "namespace": "tenuto", "labels": labels}
        made[name] = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    for each in manifests:
        if each["apiVersion"] == "apps/v1":
            claims = [claim["metadata"]["name"] for claim in each["spec"].get("volumeClaimTemplates", [])]
            add(each["metadata"]["name"], each["spec"]["template"], claims=claims)
    for kind, cluster in clusters.items():
        add(f"{kind.lower()}-head", cluster["headGroupSpec"]["template"], {"ray.io/node-type": "head"})
        for group in cluster["workerGroupSpecs"]:
            add(f"{kind.lower()}-{group['groupName']}", group["template"], {"ray.io/node-type": "worker"})
    return made
