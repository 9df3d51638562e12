"""The demo in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tenuto_features.text.backends import load_encoder

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
# The kernel counts each packet or connection that has no route, whichever library tried it.
INSIDE = """
import json
from pathlib import Path
from running import serving

def attempts():
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    six = dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    return int(values[names.index("OutNoRoutes")]) + int(six["Ip6OutNoRoutes"])

with serving("demo") as shown:
    pass
print(json.dumps({"attempts": attempts(), "statuses": [answer["status"] for answer in shown["answers"].values()]}))
"""


def test_the_demo_attempts_no_outside_connection(tmp_path, minilm):
    if subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("a network namespace cannot be made here")
    load_encoder(minilm)  # the one download
    kept = ("HOME", "PATH", "HF_HOME", "XDG_CACHE_HOME")  # libraries keep quiet by themselves under CI's variables
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    output = subprocess.check_output([*ISOLATED, sys.executable, "-c", INSIDE], cwd=tmp_path, env=environment)
    assert json.loads(output) == {"attempts": 0, "statuses": ["scored", "scored"]}
