import json
import re
import subprocess
import tomllib
from importlib.metadata import version
from unittest.mock import patch

from tenuto_core import process

ACCEPTED = {
    "DS-0026": "no HEALTHCHECK: one image runs many commands, so each container has its own",
}


def test_trivy_finds_nothing_new_in_the_dockerfile(infra, program, tmp_path):
    offline = ["--skip-check-update", "--skip-version-check", "--disable-telemetry", "--cache-dir", tmp_path]
    command = [program("trivy"), "config", "--quiet", "--format", "json", *offline, infra / "Dockerfile"]
    (result,) = json.loads(subprocess.check_output(command))["Results"]
    assert {finding["ID"] for finding in result["Misconfigurations"]} == set(ACCEPTED)


def test_the_images_are_not_root_and_report_to_nobody(infra):
    dockerfile = (infra / "Dockerfile").read_text()
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE) == ["10001:10001"]
    assert [name for name, value in process.PRIVATE_BY_DEFAULT.items() if f" {name}={value}" not in dockerfile] == []


def test_the_file_in_the_images_home_keeps_ray_from_asking_metadata_services(infra, tmp_path):
    from ray._common.usage import usage_lib

    (content,) = re.findall(r"echo '(.*)' > /home/tenuto/ray_bootstrap_config.yaml", (infra / "Dockerfile").read_text())
    config = tmp_path / "ray_bootstrap_config.yaml"
    with patch.object(usage_lib, "get_cloud_from_metadata_requests") as ask:
        usage_lib.get_cluster_config_to_report(str(config))
        assert ask.call_count == 1
        config.write_text(content)
        usage_lib.get_cluster_config_to_report(str(config))
        assert ask.call_count == 1


def test_the_build_context_is_the_sources_and_nothing_else(infra):
    first, *rules = (line for line in (infra.parent / ".dockerignore").read_text().splitlines() if line[0] != "#")
    sources = tomllib.loads((infra.parent / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["sdist"]
    needed = {*sources["only-include"], "pyproject.toml", "constraints.txt", "README.md", "LICENSE"}
    assert (first, {rule[1:] for rule in rules if rule[0] == "!"}) == ("*", needed)


def test_the_files_name_the_versions_that_are_installed(services, pods, clusters):
    ours = {f"{name}:{version('tenuto')}" for name in ("tenuto", "tenuto-transcriber")}
    assert {service["image"] for service in services.values() if service["image"].startswith("tenuto")} == ours
    assert {container["image"] for pod in pods.values() for container in pod["spec"]["containers"]} == ours
    assert {cluster["rayVersion"] for cluster in clusters.values()} == {version("ray")}
