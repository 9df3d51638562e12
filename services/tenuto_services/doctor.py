"""`tenuto doctor`: what is wrong with an install and its workspace, and how to fix each thing."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal

import psutil
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from platformdirs import user_cache_path

from tenuto_core import process, versioning
from tenuto_core.cluster import ray_for
from tenuto_core.errors import TenutoError, listed
from tenuto_core.workspace import PRIVATE, Workspace
from tenuto_features.speech import environment

GB = 1e9
LEAST_MEMORY, LEAST_DISK = 6 * GB, 5 * GB
IMPORTS = "import av, dvc.repo, mlflow, numba, ray, torch"  # OpenVINO is loaded with a champion
REINSTALL = "run `pip install --constraint constraints.txt .` in Tenuto's folder"


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "error"]
    problem: str | None = None  # and what to do about it


Check = Callable[[], str | None]  # gives a warning, or raises an error


def examine(folder: str | Path) -> list[Finding]:
    """The workspace's checks are made only in one."""
    checks: dict[str, Check] = {
        "libraries": _libraries,
        "git": versioning.require_git,
        "cache": _cache,
        "memory": _memory,
        "transcriber": lambda: None if environment.is_installed() else f"for audio, {environment.NOT_INSTALLED}",
    }
    findings = [_run(name, check) for name, check in checks.items()]
    if not (workspace := Workspace(Path(folder).expanduser().resolve())).exists():
        return [*findings, Finding("workspace", "warning", f"{workspace.root} is none: pass `-C DIR` to check one")]
    return [*findings, *_of_workspace(workspace)]


def _of_workspace(workspace: Workspace) -> Iterator[Finding]:
    def settings() -> None:
        _ = Workspace.open(workspace.root).settings

    yield (first := _run("settings", settings))
    for check in (
        (_ledger, _storage, _registry, _ray, _champions, _corpus, _privacy, _disk) if first.state == "ok" else ()
    ):
        yield _run(check.__name__.strip("_"), partial(check, workspace))


def _run(name: str, check: Check) -> Finding:
    process.progress(f"checking {name}")
    try:
        warning = check()
    except (TenutoError, OSError) as error:
        return Finding(name, "error", " ".join(str(error).split()))
    return Finding(name, "warning" if warning else "ok", warning)


def _libraries() -> None:
    installed = {canonicalize_name(each.name): each.version for each in reversed(list(metadata.distributions()))}
    wanted = [each for each in map(Requirement, metadata.requires("tenuto") or ()) if not each.marker]
    versions = {each: installed.get(canonicalize_name(each.name)) for each in wanted}
    if wrong := [f"{each} ({v or 'missing'})" for each, v in versions.items() if not (v and v in each.specifier)]:
        raise TenutoError(f"Tenuto needs {listed(wrong)}: {REINSTALL}")
    done = subprocess.run([sys.executable, "-P", "-c", IMPORTS], capture_output=True, text=True)
    if done.returncode:
        cause = (done.stderr.splitlines() or [f"exit code {done.returncode}"])[-1]
        raise TenutoError(f"a library does not load ({cause}): {REINSTALL}")


def _cache() -> None:
    try:
        tempfile.TemporaryFile(dir=user_cache_path("tenuto", ensure_exists=True)).close()
    except OSError:
        raise TenutoError(f"{user_cache_path('tenuto')} cannot be written: fix that, or set XDG_CACHE_HOME") from None


def _memory() -> str | None:
    total = psutil.virtual_memory().total
    return f"{total / GB:.1f} GB may be too little: have {LEAST_MEMORY / GB:g} GB" if total < LEAST_MEMORY else None


def _ledger(workspace: Workspace) -> None:
    from tenuto_core.ledger import is_embedded, open_ledger, sqlite

    if is_embedded(ledger := open_ledger(workspace)):
        sqlite.check_pages(ledger)


def _storage(workspace: Workspace) -> str | None:
    from tenuto_features.corpus.erased import holds_erased

    return "this clone holds erased people: run `tenuto erase --listed`" if holds_erased(workspace) else None


def _ray(workspace: Workspace) -> None:
    if workspace.addresses.ray:
        with ray_for(workspace):
            pass


def _registry(workspace: Workspace) -> None:
    from tenuto_training.registry import Registry

    _ = Registry(workspace).client


def _champions(workspace: Workspace) -> str | None:
    """Each is loaded with its encoder, and scores a probe."""
    from tenuto_core.ledger import open_ledger
    from tenuto_core.ledger.releases import champion_of
    from tenuto_core.prediction import MODELS
    from tenuto_training.release.copies import kept_bundle
    from tenuto_training.release.state import check_loads

    with open_ledger(workspace).connect() as connection:
        champions = {model: version for model in MODELS if (version := champion_of(connection, model))}
    for model, version in champions.items():
        check_loads(kept_bundle(workspace, model, version), version)
    return None if champions else "there is none to serve: run `tenuto train` and `tenuto promote`"


def _corpus(workspace: Workspace) -> None:
    versioning.require_raw_data_checked_out(workspace)


def _privacy(workspace: Workspace) -> None:
    folders = [name for name in (PRIVATE, *versioning.PRIVATE_FOLDERS) if (workspace.root / name).exists()]
    if shared := [name for name in folders if (workspace.root / name).stat().st_mode & 0o077]:
        raise TenutoError(f"other users can enter some private folders: run `chmod 700 {' '.join(shared)}`")
    if tracked := versioning.tracked_in_error(workspace):
        raise TenutoError(f"git tracks {listed(tracked)}: remove them from git and from its history")


def _disk(workspace: Workspace) -> str | None:
    free = shutil.disk_usage(workspace.root).free
    return f"{free / GB:.1f} GB are free, and a full disk stops answers: make room" if free < LEAST_DISK else None
