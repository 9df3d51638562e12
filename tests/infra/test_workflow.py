import subprocess

from ruamel.yaml import YAML


def test_the_workflow_is_valid_and_runs_the_checks(infra, program):
    path = infra.parent / ".github" / "workflows" / "ci.yml"
    done = subprocess.run([program("actionlint"), path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    workflow = YAML(typ="safe").load(path)
    assert workflow["jobs"]["checks"]["steps"][-1] == {"run": "bash .ci/run"}
    assert workflow["permissions"] == {"contents": "read"}
