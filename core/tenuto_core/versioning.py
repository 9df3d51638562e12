"""git and DVC in a workspace, and making a new one."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tenuto_core import process
from tenuto_core.errors import TenutoError
from tenuto_core.scale import Scale
from tenuto_core.workspace import PRIVATE, Workspace

# All that Tenuto ever commits. These hold settings and hashes, never an id, a word or a label.
COMMITTED = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
    "data/raw.dvc",
    "dvc.lock",
    "dvc.yaml",
    "params.yaml",
    "reports/features.sha256",
    "reports/training.sha256",
)
# Not `/data/*`, even with an exception for raw.dvc: DVC would overlook that file, and never push the corpus.
IGNORED = (
    f"/{PRIVATE}/",
    "/data/raw",
    "/data/transcripts",
    "/data/embeddings",
    "/data/acoustics",
    "/data/held_out",
    "/models/",
    "/reports/*.json",
    "/reports/**/*.htm*",
)
PRIVATE_FOLDERS = ("data", "reports", ".dvc/cache")  # DVC makes the files in them readable by all
AUTHOR = ("-c", "user.name=Tenuto", "-c", "user.email=tenuto@localhost")
REMOTE = "tenuto"
BUSY = "another `ingest`, `exclude`, `train` or `sweep` is running in this workspace: wait for it to end"


def create_workspace(folder: Path, scale: Scale | None = None, encoder: str | None = None) -> Workspace:
    workspace = Workspace(folder.resolve())
    root = workspace.root
    if workspace.exists():
        raise TenutoError(f"{root} is already a workspace: change its settings in params.yaml")
    templates = {name: template(name).read_bytes() for name in ("dvc.yaml", "params.yaml")}
    for name, content in templates.items():
        if (root / name).exists() and (root / name).read_bytes() != content:
            raise TenutoError(f"{root} has a {name} of its own: choose another folder")
    require_git()

    root.mkdir(parents=True, exist_ok=True)
    git(workspace, "init")
    (root / "dvc.yaml").write_bytes(templates["dvc.yaml"])
    with (root / ".gitignore").open("a") as ignored:
        ignored.write("\n" + "\n".join(IGNORED) + "\n")
    if not (root / ".dvc").exists():
        dvc(workspace, "init")
    dvc(workspace, "config", "core.analytics", "false")
    dvc(workspace, "config", "core.check_update", "false")

    yaml = YAML()
    params = yaml.load(templates["params.yaml"])
    params["name"] = re.sub(r"[^\w.-]+", "-", root.name)[:100] or params["name"]
    if scale:
        params["scale"] = DoubleQuotedScalarString(scale.name)
    if encoder:
        params["encoder"]["name"] = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
    yaml.dump(params, root / "params.yaml")
    commit(workspace, "Make the workspace")
    return workspace


def require_git() -> None:
    if not shutil.which("git"):
        raise TenutoError("git is not on the PATH: install it")


def dvc(workspace: Workspace, *arguments: str) -> None:
    """Run DVC. A stage's progress is passed on, and everything goes to the workspace's log."""
    for folder in PRIVATE_FOLDERS if workspace.exists() else ():
        (workspace.root / folder).mkdir(exist_ok=True)
        (workspace.root / folder).chmod(0o700)
    log_path = workspace.private("pipeline.log")
    child = subprocess.Popen(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=workspace.root,
        env=process.child_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    causes = []
    with log_path.open("a", buffering=1) as log:
        for line in child.stdout or ():
            log.write(line)
            if line.startswith(process.FAILURE):
                causes.append(line.removeprefix(process.FAILURE).strip())
            elif line.startswith("ERROR"):
                causes.append(f"DVC {line.strip()}; see {log_path}")
            elif line.startswith(process.PROGRESS):
                process.progress(line.removeprefix(process.PROGRESS).strip())
    if child.wait():
        raise TenutoError(causes[0] if causes else f"`dvc {arguments[0]}` failed: see {log_path}")


def commit(workspace: Workspace, message: str) -> None:
    """Commit Tenuto's own files if they changed, so that git can bring back this version of the data."""
    paths = [path for path in COMMITTED if (workspace.root / path).exists()]
    git(workspace, "add", "--force", "--", *paths)
    if git(workspace, "status", "--porcelain", "--", *paths):
        git(workspace, *AUTHOR, "commit", "-m", message, *paths)


def push(workspace: Workspace, *options: str) -> None:
    """To the workspace's storage, if it has one. That becomes DVC's default remote, unless there is one already."""
    if not workspace.addresses.storage:
        return
    url, config = _remote_url(workspace), (workspace.root / ".dvc/config").read_text()
    if f"url = {url}\n" not in config or f'remote "{REMOTE}"' not in config:
        dvc(workspace, "remote", "add", "--force", *["--default"] * ("remote = " not in config), REMOTE, url)
        commit(workspace, "Name DVC's remote")
    process.progress(f"pushing to {url}")
    dvc(workspace, "push", "--remote", REMOTE, *options)


def push_history(workspace: Workspace) -> None:
    """DVC looks for a remote in each commit's own settings, and passes over the commits that lack it."""
    if workspace.addresses.storage:
        dvc(workspace, "remote", "add", "--force", "--local", REMOTE, _remote_url(workspace))
        try:
            push(workspace, "--all-commits")
        finally:
            dvc(workspace, "remote", "remove", "--local", REMOTE)


def _remote_url(workspace: Workspace) -> str:
    return f"{str(workspace.addresses.storage).rstrip('/')}/dvc"


def commit_raw_data(workspace: Workspace, message: str) -> None:
    process.progress("versioning the corpus with DVC")
    dvc(workspace, "add", "--no-relink", "data/raw")  # relinking would copy every file back from the cache
    commit(workspace, message)


def require_raw_data_checked_out(workspace: Workspace) -> None:
    """In a fresh clone, or after an interrupted checkout, the next version would lack interviews."""
    if raw_data_lacks_files(workspace):
        raise TenutoError(
            "data/raw lacks files that are versioned: run `dvc pull` or `dvc checkout`, "
            "or `dvc add data/raw` if you removed them on purpose"
        )


def tracked_in_error(workspace: Workspace) -> list[str]:
    """Private files that someone has added to git."""
    patterns = (f"--exclude={pattern}" for pattern in IGNORED)
    return git(workspace, "ls-files", "--cached", "--ignored", *patterns).splitlines()


def raw_data_lacks_files(workspace: Workspace) -> bool:
    versioned = _raw(workspace)["nfiles"] if workspace.data("raw.dvc").exists() else 0
    return bool(len(list(workspace.data("raw").rglob("*.*"))) < versioned)


def hashes_ever(workspace: Workspace) -> set[str]:
    """DVC's name for each version of the corpus and of the pipeline's outputs, on any branch or yet to be committed."""
    paths = ("data/raw.dvc", "dvc.lock")
    texts = [path.read_text() for name in paths if (path := workspace.root / name).exists()]
    texts.append(git(workspace, "log", "--all", "--reflog", "--full-history", "-m", "-p", "--format=", "--", *paths))
    return set(re.findall(r"\b[0-9a-f]{32}\b(?:\.dir)?", "\n".join(texts)))


def raw_data_hash(workspace: Workspace) -> str:
    """DVC's hash of the ingested corpus."""
    return str(_raw(workspace)["md5"])


def _raw(workspace: Workspace) -> Any:
    return YAML(typ="safe").load(workspace.data("raw.dvc"))["outs"][0]


def git(workspace: Workspace, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True, text=True)
    if done.returncode:
        raise TenutoError(f"git failed in {workspace.root}: {' '.join(done.stderr.split())}")
    return done.stdout


def template(name: str) -> Path:
    """A file or folder that is installed with Tenuto."""
    return Path(str(distribution("tenuto").locate_file(f"tenuto_template/{name}")))
