import os
import re
import secrets
import subprocess
import time
from contextlib import ExitStack

import httpx
import pytest
from ruamel.yaml import YAML

from tenuto_services.supervisor import free_port

SECRET = re.compile(r"PASSWORD|TOKEN|SECRET|ACCESS_KEY")
START_SECONDS = 120


@pytest.fixture(scope="module")
def create(program, manifests, tmp_path_factory):
    """Gives a real API server's verdict on a resource, in the manifests' namespace. It has no nodes."""
    folder, token, port = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(), free_port(0)
    (folder / "tokens.csv").write_text(f"{token},test,test\n")
    subprocess.run([program("openssl"), "genrsa", "-out", "accounts.pem"], cwd=folder, check=True, capture_output=True)
    clients, peers = (f"http://127.0.0.1:{free_port(0)}" for _ in range(2))
    etcd = [program("etcd"), "--unsafe-no-fsync", f"--listen-peer-urls={peers}"]
    etcd += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    api = [
        program("kube-apiserver"),
        f"--etcd-servers={clients}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=test",
        "--service-account-key-file=accounts.pem",
        "--service-account-signing-key-file=accounts.pem",
        "--disable-admission-plugins=ServiceAccount",  # no controller runs, to make the default account
    ]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for command in (etcd, api):
            server = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            stack.callback(server.kill)
        headers = {"Authorization": f"Bearer {token}"}
        client = httpx.Client(base_url=f"https://127.0.0.1:{port}", headers=headers, verify=False, trust_env=False)
        stack.enter_context(client)
        deadline = time.monotonic() + START_SECONDS
        while not is_ready(client):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()[-2000:]
            time.sleep(0.2)

        def post(resource):
            group = "api/v1" if resource["apiVersion"] == "v1" else f"apis/{resource['apiVersion']}"
            plural = re.sub("y$", "ie", resource["kind"].lower()) + "s"
            path = f"{group}/namespaces/{resource['metadata']['namespace']}/{plural}"
            return client.post(path, json=resource, params={"fieldValidation": "Strict", "dryRun": "All"}, timeout=60)

        client.post("api/v1/namespaces", json=one(manifests, "Namespace", "tenuto"), timeout=60).raise_for_status()
        yield post


def is_ready(client):
    try:
        return client.get("readyz").is_success
    except httpx.TransportError:
        return False


def one(manifests, kind, name):
    (found,) = (each for each in manifests if (each["kind"], each["metadata"]["name"]) == (kind, name))
    return found


def containers(pod):
    return pod["spec"]["containers"] + pod["spec"].get("initContainers", [])


def selects(selector, pod):
    labels, expressions = pod["metadata"]["labels"], selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def callers(manifests, pods, name, port):
    """The pods that the policies let connect to this one."""

    def allows(pod, direction, side, peer):
        return any(
            set(each) == {"podSelector"} and selects(each["podSelector"], peer)
            for policy in manifests
            if policy["kind"] == "NetworkPolicy" and selects(policy["spec"]["podSelector"], pod)
            for rule in policy["spec"].get(direction, [])
            if "ports" not in rule or port in [each["port"] for each in rule["ports"]]
            for each in rule[side]
        )

    return {
        caller
        for caller, pod in pods.items()
        if allows(pod, "egress", "to", pods[name]) and allows(pods[name], "ingress", "from", pod)
    }


def test_the_api_server_accepts_every_resource_and_pod_without_a_warning(create, manifests, pods):
    builtin = [each for each in manifests if each["kind"] not in ("Namespace", "RayService", "RayJob")]
    for resource in [*builtin, *pods.values()]:
        response = create(resource)
        assert (response.status_code, response.headers.get("Warning")) == (201, None), response.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"securityContext": {}}, "runAsNonRoot"), ({"volume": []}, "unknown field"), ({"volumes": []}, "Not found")],
)
def test_the_api_server_refuses_a_pod_that_is_wrong(create, pods, change, cause):
    pod = pods["rayservice-head"]
    response = create(pod | {"spec": pod["spec"] | change})
    assert response.is_client_error and cause in response.text


def test_every_container_has_resources_and_every_lasting_one_has_probes(pods):
    for name, pod in pods.items():
        assert pod["spec"]["automountServiceAccountToken"] is False, name
        for container in containers(pod):
            bounds = {bound: set(amounts) for bound, amounts in container["resources"].items()}
            assert bounds == {"requests": {"cpu", "memory"}, "limits": {"cpu", "memory"}}, name
            assert container["securityContext"]["readOnlyRootFilesystem"], name
        for container in pod["spec"]["containers"]:
            assert {"startupProbe", "livenessProbe", "readinessProbe"} <= set(container), name


def test_the_manifests_hold_no_secret(manifests, pods):
    assert "Secret" not in {each["kind"] for each in manifests}
    assert not re.search(r"://[^/@\s]+:[^/@\s]+@", str(manifests))
    names = [name for each in manifests if each["kind"] == "ConfigMap" for name in each["data"]]
    variables = [each for pod in pods.values() for container in containers(pod) for each in container.get("env", [])]
    names += [each["name"] for each in variables if "value" in each]
    assert [name for name in names if SECRET.search(name)] == []


def test_pods_name_settings_that_exist_and_secrets_that_the_docs_make(manifests, pods, infra):
    def named(kind):
        sources = [each for pod in pods.values() for container in containers(pod) for each in container["envFrom"]]
        return {each[kind]["name"] for each in sources if kind in each}

    assert named("configMapRef") <= {each["metadata"]["name"] for each in manifests if each["kind"] == "ConfigMap"}
    documented = re.findall(r"create secret generic (\w+)", (infra.parent / "docs" / "containers.md").read_text())
    assert named("secretRef") | {"ray"} == set(documented)


def test_ray_asks_for_a_token_which_the_scheduler_has(clusters, pods):
    assert {kind: each["authOptions"]["mode"] for kind, each in clusters.items()} == {
        "RayService": "token",
        "RayJob": "token",
    }
    variables = {each["name"]: each for each in pods["scheduler"]["spec"]["containers"][0]["env"]}
    secret = {"name": clusters["RayService"]["authOptions"]["secretName"], "key": "auth_token"}
    assert variables["RAY_AUTH_TOKEN"]["valueFrom"] == {"secretKeyRef": secret}


def test_traffic_is_denied_unless_a_rule_names_its_peer(manifests):
    denial = one(manifests, "NetworkPolicy", "deny-by-default")["spec"]
    assert denial == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    for policy in (each["spec"] for each in manifests if each["kind"] == "NetworkPolicy"):
        assert all(rule.get("to") for rule in policy.get("egress", []))
        for rule in policy.get("ingress", []):
            assert rule.get("from") and all(all(peer.values()) and "ipBlock" not in peer for peer in rule["from"])


@pytest.mark.parametrize(
    ("name", "port", "expected"),
    [
        ("mlflow", 5000, {"registry", "scheduler", "rayjob-head"}),
        ("rayservice-head", 6379, {"rayservice-head", "rayservice-cpu", "scheduler"}),
        ("scheduler", 10002, {"rayservice-head", "rayservice-cpu", "scheduler"}),
        ("rayjob-head", 8265, {"rayjob-head", "rayjob-cpu"}),
        ("monitor", 8001, set()),
    ],
)
def test_a_pod_is_reached_only_by_those_that_need_it(manifests, pods, name, port, expected):
    assert callers(manifests, pods, name, port) == expected


def test_serve_accepts_its_config_which_has_the_same_settings_as_the_services(manifests, empty_workspace):
    from ray.serve.schema import ServeDeploySchema

    text = one(manifests, "RayService", "tenuto")["spec"]["serveConfigV2"]
    config = ServeDeploySchema.model_validate(YAML(typ="safe").load(text))
    assert (config.http_options.host, config.http_options.port) == ("0.0.0.0", 8000)
    (mounted,) = (each["data"]["params.yaml"] for each in manifests if "params.yaml" in each.get("data", {}))
    assert config.applications[0].args["params"] == mounted == (empty_workspace.root / "params.yaml").read_text()


def test_git_takes_its_credentials_from_the_secret(manifests, tmp_path):
    given = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_USERNAME": "ci", "GIT_PASSWORD": "a $b %s"}
    answer = subprocess.check_output(
        ["git", "credential", "fill"],
        input="protocol=https\nhost=git.invalid\n",
        env=one(manifests, "ConfigMap", "git")["data"] | given,
        cwd=tmp_path,
        text=True,
    )
    assert answer.splitlines()[-2:] == ["username=ci", "password=a $b %s"]
