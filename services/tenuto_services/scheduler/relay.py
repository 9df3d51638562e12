"""Handing the corpus on between clones, so that whichever retrains next begins where the last one ended.

The data goes through DVC's remote, and the commits that name it, which hold only settings and hashes, go beside it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tenuto_core import versioning
from tenuto_core.errors import TenutoError
from tenuto_core.storage import stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import holds_erased, list_of, read_list
from tenuto_services.care.erasure import ERASE, erase_again

HISTORY = "retraining.gitbundle"
REF = "refs/tenuto/retraining"


@contextmanager
def relayed(workspace: Workspace) -> Iterator[None]:
    """Hold the lock `retrain`. With no shared storage there is one clone, and nothing to do."""
    if workspace.addresses.storage:
        with workspace.lock("pipeline", versioning.BUSY):
            _take_over(workspace)
    before = _head(workspace)
    try:
        yield
    finally:
        if _head(workspace) != before:
            hand_on(workspace)


def hand_on(workspace: Workspace) -> None:
    if not workspace.addresses.storage or holds_erased(workspace):
        return
    with workspace.lock("pipeline", versioning.BUSY, wait=60), workspace.scratch("relay") as scratch:
        if workspace.data("raw.dvc").exists():
            versioning.push(workspace, "data/raw.dvc")
        versioning.git(workspace, "bundle", "create", str(scratch / HISTORY), "HEAD")
        stored(workspace, HISTORY).write_bytes((scratch / HISTORY).read_bytes())


def _head(workspace: Workspace) -> str:
    return versioning.git(workspace, "rev-parse", "HEAD")


def _take_over(workspace: Workspace) -> None:
    before = _head(workspace)
    if (history := stored(workspace, HISTORY)).exists():
        with workspace.scratch("relay") as scratch:
            (scratch / HISTORY).write_bytes(history.read_bytes())
            versioning.git(workspace, "fetch", str(scratch / HISTORY), f"+HEAD:{REF}")
        _merge(workspace)
    if before != _head(workspace) or versioning.raw_data_lacks_files(workspace):
        versioning.dvc(workspace, "pull", "--remote", versioning.REMOTE, "data/raw.dvc")
        if read_list(list_of(workspace)):  # that version may be from before an erasure
            erase_again(workspace, restored=False)


def _merge(workspace: Workspace) -> None:
    """Each clone commits an erasure for itself. Those commits give way, since the erasure is then made again."""
    ours = versioning.git(workspace, "log", "--no-merges", "--format=%s", f"{REF}..HEAD").splitlines()
    how = ("--no-edit", "--strategy-option=theirs") if set(ours) <= {ERASE} else ("--ff-only",)
    try:
        versioning.git(workspace, *versioning.AUTHOR, "merge", *how, REF)
    except TenutoError:
        advice = f"run `git merge {REF}` and `dvc pull` in {workspace.root}"
        raise TenutoError(f"this clone and the one that last retrained have both changed: {advice}") from None
