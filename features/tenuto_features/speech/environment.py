"""WhisperX's own environment. It pins versions of torch and of other libraries that Tenuto cannot share."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tenuto_core import process
from tenuto_core.errors import TenutoError

PINS = Path(__file__).with_name("requirements.txt")
WORKER = Path(__file__).with_name("worker.py")
PYTHONS = ">=3.11,<3.14"
COMPLETE = "installed"
NOT_INSTALLED = "the transcriber is not installed: run `tenuto transcribe --install`, which takes 7 GB"


def folder() -> Path:
    """One for each user and set of pins, shared by their workspaces."""
    return user_cache_path("tenuto") / f"whisperx-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:16]}"


def is_installed() -> bool:
    return (folder() / COMPLETE).exists() and _python().exists()


def install() -> None:
    """If need be. An install that was interrupted starts again."""
    folder().parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder()}.lock"):
        if not is_installed():
            process.progress(f"installing WhisperX, once, in {folder()}: it takes 7 GB and a few minutes")
            _uv("venv", "--clear", "--python", PYTHONS, str(folder()))
            _uv("pip", "install", "--compile-bytecode", "--python", str(_python()), "--requirement", str(PINS))
            (folder() / COMPLETE).touch()


def start_worker(log: Path) -> subprocess.Popen[bytes]:
    cuda = folder().glob("lib/*/site-packages/nvidia/cu[db]*/lib")  # CTranslate2 does not find cuDNN and cuBLAS itself
    libraries = os.pathsep.join(filter(None, [*map(str, cuda), os.environ.get("LD_LIBRARY_PATH")]))
    with log.open("ab") as chatter:
        return subprocess.Popen(
            [_python(), "-I", WORKER],
            env=process.child_environment() | {"LD_LIBRARY_PATH": libraries},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=chatter,
        )


def _python() -> Path:
    return folder() / "bin" / "python"


def _uv(*arguments: str) -> None:
    command = [sys.executable, "-m", "uv", "--no-cache", *arguments]
    done = subprocess.run(command, cwd=folder().parent, env=process.child_environment(), capture_output=True, text=True)
    if done.returncode:
        cause = " ".join(done.stderr.split())[-300:]
        raise TenutoError(f"WhisperX could not be installed ({cause}): check the connection and the free space")
