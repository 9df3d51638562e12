"""Real servers on loopback, each ended by its own process id."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
from huggingface_hub.constants import HF_HOME
from platformdirs import user_cache_path

from running import eventually
from tenuto_core import process
from tenuto_services.ports import free_port
from tenuto_services.supervisor import ask

TOOLS = Path(sys.prefix, "tools", "bin")  # `make tools` fills it
NOT_ROOT = ["unshare", "--map-user=1", "--map-group=1"] * (os.geteuid() == 0)  # PostgreSQL refuses to be
# A machine of its own, with none of this one's temporary files. Ending its first process ends them all.
MACHINE = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
MACHINE += ["sh", "-c", 'mount --bind "$0" /tmp && cd /tmp && exec "$@"']


def program(name):
    places = [
        Path(sys.executable).parent,
        TOOLS,
        *sorted(Path("/usr/lib/postgresql").glob("*/bin")),
        os.environ["PATH"],
    ]
    found = shutil.which(name, path=os.pathsep.join(map(str, places)))
    assert found, f"{name} is missing: see .ci/run"
    return found


class Server:
    def __init__(self, folder, command=(), environment=None, ready=lambda: True):
        self.folder, self.command, self.environment, self.ready = folder, command, environment or {}, ready
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def start(self):
        def is_ready():
            assert self.process.poll() is None, self.log
            return self.ready()

        with (self.folder / "server.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            environment = process.child_environment() | self.environment
            self.process = psutil.Popen(list(map(str, self.command)), cwd=self.folder, env=environment, **streams)
        eventually(is_ready, 180)

    def signal(self, number):
        """To all of its processes."""
        family = []
        with suppress(psutil.NoSuchProcess):
            family = [self.process, *self.process.children(recursive=True)]
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(number)
        return family

    def kill(self):
        psutil.wait_procs(self.signal(signal.SIGKILL), timeout=3)


class PostgreSQL(Server):
    def __init__(self, folder):
        self.port, self.password = free_port(0), secrets.token_hex(8)
        super().__init__(folder)
        (folder / "password").write_text(self.password)
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        subprocess.run([*NOT_ROOT, program("initdb"), "data", *options], cwd=folder, check=True, capture_output=True)

    def start(self):
        """As a daemon, since a command that a test runs in its own process ends that process's children."""
        options = f"--options=-c unix_socket_directories= -h 127.0.0.1 -p {self.port}"
        command = [*NOT_ROOT, program("pg_ctl"), "start", "--wait", "--pgdata=data", "--log=server.log", options]
        (pid := self.folder / "data/postmaster.pid").unlink(missing_ok=True)
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        self.process = psutil.Process(int(pid.read_text().split()[0]))

    def url(self, database="postgres"):
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{database}"

    def run(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def database(self, request):
        """A new one, for as long as the fixture or test."""
        self.run(f"CREATE DATABASE {(name := f'db_{secrets.token_hex(4)}')}")
        request.addfinalizer(lambda: self.run(f"DROP DATABASE {name} WITH (FORCE)"))
        return self.url(name)


class S3(Server):
    def __init__(self, folder):
        names = ("master", "volume", "filer", "s3")
        ports = {f"-{name}.port{kind}": free_port(0) for name in names for kind in ("", ".grpc")}
        command = [program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-s3", "-master.telemetry=false"]
        command += ["-volume.max=0", "-master.volumeSizeLimitMB=64", *(f"{k}={port}" for k, port in ports.items())]
        keys = {"AWS_ACCESS_KEY_ID": secrets.token_hex(8), "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
        self.variables = keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}"}
        self.variables |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        super().__init__(folder, command, keys, self.takes_a_file)

    def takes_a_file(self):
        import boto3
        from botocore.exceptions import ClientError

        if not ask(url := self.variables["AWS_ENDPOINT_URL"]):
            return False
        keys = {name.lower(): value for name, value in self.environment.items()}
        client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
        with suppress(ClientError):
            client.create_bucket(Bucket="clinic")
        with suppress(ClientError):
            return client.put_object(Bucket="clinic", Key="ready", Body=b"yes")

    def prefix(self):
        return f"s3://clinic/{secrets.token_hex(4)}"


class MLflow(Server):
    def __init__(self, folder, database, s3):
        self.url = f"http://127.0.0.1:{(port := free_port(0))}"
        command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={port}"]
        settings = {"MLFLOW_BACKEND_STORE_URI": database, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        command.append(f"--artifacts-destination={s3.prefix()}")
        super().__init__(folder, command, s3.variables | settings, lambda: ask(f"{self.url}/health"))


class RayNode(Server):
    def __init__(self, folder, environment, *options):
        command = [*MACHINE, folder, sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--block"]
        command += ["--object-store-memory=200000000", "--min-worker-port=0", "--max-worker-port=0", *options]
        home = {"HOME": "/tmp", "HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(user_cache_path())}  # models come from there
        super().__init__(folder, command, environment | home, lambda: "Ray runtime started" in self.log)
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # or a head asks metadata services where it is

    def start(self):
        (self.folder / "server.log").unlink(missing_ok=True)
        super().start()
