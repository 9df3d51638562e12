"""Reading MLflow's file with SQL must give what its own client does."""

import random
import subprocess
import sys

from tenuto_training.registry import CHALLENGER, CHAMPION, Registry
from tenuto_training.registry.catalog import FromFile, ThroughClient


def test_both_readers_agree_whatever_is_done_in_mlflow(workspace):
    registry, draw, title = Registry(workspace), random.Random(0), "clinic-risk"
    assert (registry.versions("risk"), workspace.private("mlflow.db").exists()) == ([], False)
    client, run_id = registry.client, registry.runs("risk").start("a run", {}, {})
    ours, theirs = FromFile(registry.store), ThroughClient(client)
    for step in range(40):
        version = str(draw.choice([each.version for each in theirs.versions(title)] or [0]))
        match draw.randrange(6) if version != "0" else 0:
            case 0 | 1:
                registry.add_version("risk", run_id, {"bundle_hash": str(step)}, "a card", 0)
            case 2:
                client.set_registered_model_alias(title, draw.choice([CHAMPION, CHALLENGER]), version)
            case 3:
                client.set_model_version_tag(title, version, "note", f"é {step}")
                client.set_registered_model_tag(title, "team", str(step))
            case 4:
                client.delete_model_version(title, version)
            case 5:
                client.delete_registered_model_alias(title, CHALLENGER)
        assert (ours.models("clinic"), ours.versions(title)) == (theirs.models("clinic"), theirs.versions(title))
    assert len(ours.versions(title)) > 1


def test_status_and_models_do_not_import_mlflow(workspace):
    registry = Registry(workspace)
    registry.add_version("risk", registry.runs("risk").start("a run", {}, {}), {}, None, 0)
    for command in ("status", "models"):
        run = [sys.executable, "-X", "importtime", "-m", "tenuto", "-C", workspace.root, command]
        done = subprocess.run(run, capture_output=True, text=True, check=True)
        assert "risk" in done.stdout and " mlflow\n" not in done.stderr
