import re
import subprocess
from pathlib import Path, PurePosixPath

from ruamel.yaml import YAML

SECRET = re.compile(r"PASSWORD|TOKEN|SECRET|_KEY")


def test_compose_refuses_to_start_without_any_one_secret(compose, secrets):
    assert secrets
    for name in secrets:
        done = compose(secrets | {name: ""})
        assert done.returncode and name in done.stderr


def test_every_secret_is_one_that_the_user_gave(services, secrets):
    settings = [setting for service in services.values() for setting in service.get("environment", {}).items()]
    assert {value for name, value in settings if SECRET.search(name)} == set(secrets.values())
    for name, service in services.items():
        assert not re.search(r"://[^/@\s]+:[^/@\s]+@", str(service)), name
        assert not any(secret in str(service["command"]) for secret in secrets.values()), name  # `ps` shows a command


def test_no_container_is_root_or_can_become_it(services):
    for name, service in services.items():
        assert int(service["user"].split(":")[0]) > 0, name
        assert (service["cap_drop"], service["security_opt"]) == (["ALL"], ["no-new-privileges:true"]), name
        assert not {"privileged", "cap_add", "network_mode", "pid"} & set(service), name


def test_ports_are_published_on_loopback_only(services):
    assert {port.get("host_ip") for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_whatever_keeps_running_has_a_health_check(services):
    unchecked = {name for name, service in services.items() if "test" not in service.get("healthcheck", {})}
    assert unchecked == {name for name, service in services.items() if service["restart"] == "no"}


def test_whatever_talks_to_ray_uses_its_token(services):
    authenticated = {
        name for name, service in services.items() if service.get("environment", {}).get("RAY_AUTH_MODE") == "token"
    }
    assert authenticated == {"ray-head", "ray-worker", "serve", "scheduler", "cli"}


def test_mounted_files_exist_and_are_read_only(services):
    binds = [each for service in services.values() for each in service.get("volumes", []) if each["type"] == "bind"]
    assert binds
    assert [each for each in binds if not (Path(each["source"]).is_file() and each.get("read_only"))] == []


def test_prometheus_accepts_its_configuration_as_it_is_mounted(services, program, tmp_path):
    for each in services["prometheus"]["volumes"]:
        if each["type"] == "bind":
            (copy := tmp_path / each["target"].lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(Path(each["source"]).read_bytes())
    options = dict(option.split("=") for option in services["prometheus"]["command"][1:])
    config = tmp_path / options["--config.file"].lstrip("/")
    assert "rules found" in subprocess.check_output([program("promtool"), "check", "config", config], text=True)


def test_grafana_looks_for_the_dashboard_where_it_is_mounted(services, infra):
    (provider,) = YAML(typ="safe").load(infra / "compose" / "grafana-dashboards.yml")["providers"]
    (mounted,) = (each for each in services["grafana"]["volumes"] if each["source"].endswith("dashboard.json"))
    assert str(PurePosixPath(mounted["target"]).parent) == provider["options"]["path"]
