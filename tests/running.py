"""Running Tenuto as users do."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

TENUTO = (sys.executable, "-m", "tenuto")


def tenuto(*arguments, code=0, program=TENUTO, env=None):
    """What the command prints with `--json`, or its one line of error."""
    done = subprocess.run([*program, *map(str, arguments), "--json"], capture_output=True, text=True, env=env)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1] if code else json.loads(done.stdout)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def stop(child, send):
    """Signal a command, and give its exit code. None of its processes may be left."""
    family = psutil.Process(child.pid).children(recursive=True)
    try:
        send()
        code = child.wait(90)
        assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
        return code
    finally:
        child.kill()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def serving(*arguments, program=TENUTO, send=lambda child: child.send_signal(signal.SIGTERM), **options):
    """`up` or `demo` on a free port. Gives its JSON."""
    command = [*program, *map(str, arguments), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options) as child:
        try:
            yield json.loads(child.stdout.readline()) | {"pid": child.pid}
        finally:
            code = stop(child, lambda: send(child))
        assert (code, child.stdout.read()) == (0, "")


def client(url, key):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False)


def text_body(interview):
    return {"utterances": [{"text": u.text, "speaker": u.speaker} for u in interview.utterances]}


def voice_body(interview):
    rows = [[None if value != value else value for value in row] for row in interview.acoustics.rows.tolist()]
    return {"acoustics": {"channels": interview.acoustics.channels, "rows": rows}}
