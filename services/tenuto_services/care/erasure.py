"""Erasing a person. What is found is first written down as keyed hashes, so an erase that is stopped can go on."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from tenuto_core import versioning
from tenuto_core.addresses import TUNE
from tenuto_core.errors import InputError, TenutoError, listed
from tenuto_core.ledger import WAIT_SECONDS, is_embedded, open_ledger, scrub, turn
from tenuto_core.outside import known_copies, write_copies
from tenuto_core.process import progress
from tenuto_core.storage import on_disk, stored
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import ANY_SOURCE, Erased, add_to_list, key_for, list_of, read_list
from tenuto_features.corpus.sources import TRAFFIC, read_sources
from tenuto_services.care import files, rows
from tenuto_services.care.traces import Json, Traces, find
from tenuto_services.care.versions import Versions, clear_site_cache, opened
from tenuto_services.scheduler.triggers import LOCK
from tenuto_training.registry import Registry

BESIDE_BACKUP = ".erased"  # after a backup's name: the list of those erased since
ERASE = "Erase a person"  # the message of its commit
RETRAINING = "a retraining is running in this workspace: wait for it to end"
DONE_HERE = "erased-here"  # the length of the list when this clone was last cleared of all on it
PATIENCE_SECONDS = 3  # the scheduler takes these locks for a moment, to see whether they are free


def erase(
    workspace: Workspace, person: str, sources: Sequence[str] = (), confirm: Callable[[Json], None] | None = None
) -> Json:
    """From these sources, or from all. `confirm` is shown what would go, and raises to prevent it."""
    if not person.strip():
        raise InputError("give the person's id, as in `person` of labels.csv or of a request")
    ledger = open_ledger(workspace)
    with standing_still(workspace):
        was_behind = has_more_to_erase(workspace)
        erasure, erased, again = _asked(workspace, person, sources)
        with opened(workspace) as repo:
            versions = Versions(workspace, repo, remotes=True)
            traces = find(workspace, ledger, versions, erased)
            if not (traces.any or again or versions.objects_of(erased)):
                hint = f"did you mean {listed(alike)}?" if (alike := traces.alike(person)) else "check the spelling"
                unread = f" ({listed(versions.failures)} could not be read)" if versions.failures else ""
                raise InputError(f"nothing is stored of a person called {person}{unread}: {hint}")
            if confirm:
                confirm(_described(traces, ledger, erasure, person))
                traces = find(workspace, ledger, versions, erased)  # serving has gone on meanwhile
            add_to_list(list_of(workspace), {(erasure, mark) for mark in erased.marks})
            _tell_backups(workspace)
            result, names = _described(traces, ledger, erasure, person), files.Names({person, *traces.names}, erased)
            _remove(traces, ledger, erasure, names)
        result["out_of_reach"] = traces.out_of_reach()
        _settle(traces, ledger, names)
        if traces.interviews:  # what a killed sweep left. One that is running in another clone fails, and resumes
            stored(workspace, TUNE).remove()
        if not was_behind:
            _note_done(workspace)
        mentions = [{"where": str(path), "what": "it mentions them"} for path in files.mentions(workspace, names)]
    return result | {"out_of_reach": result["out_of_reach"] + mentions, "unfinished": versions.failures}


def erase_listed(workspace: Workspace) -> Json:
    """From this clone and what it has pushed, everyone who was erased in another."""
    with standing_still(workspace):
        _tell_backups(workspace)
        return erase_again(workspace, restored=False)


def erase_again(workspace: Workspace, restored: bool = True) -> Json:
    """Everyone on the workspace's list. One that was just restored has them in its ledger too, and no remote yet."""
    ledger, erased = open_ledger(workspace), Erased.read(workspace)
    try:
        with opened(workspace) as repo:
            traces = find(workspace, ledger, Versions(workspace, repo, remotes=not restored), erased)
            traces = traces if restored else replace(traces, traffic=rows.Traffic())
            result, names = traces.described(), files.Names(traces.names, erased)
            _remove(traces, ledger, erased.mark("restore"), names)
        _settle(traces, ledger, names)
    finally:
        ledger.dispose()
    for title, cause in traces.versions.failures.items():
        raise TenutoError(f"erased people could not be removed from {title}: {cause}")
    _note_done(workspace)
    return result


def has_more_to_erase(workspace: Workspace) -> bool:
    done = workspace.private(DONE_HERE)
    return len(read_list(list_of(workspace))) > (int(done.read_text() or 0) if done.exists() else 0)


@contextmanager
def standing_still(workspace: Workspace, sweeps: bool = True) -> Iterator[None]:
    """No command changes the corpus or registers a version meanwhile. Serving goes on."""
    with turn(workspace, LOCK, RETRAINING, PATIENCE_SECONDS), ExitStack() as stack:
        for name in ("pipeline", *(path.stem for path in workspace.private("").glob("sweep-*.lock") if sweeps)):
            stack.enter_context(workspace.lock(name, versioning.BUSY, PATIENCE_SECONDS))
        yield


def _note_done(workspace: Workspace) -> None:
    workspace.private(DONE_HERE).write_text(str(len(read_list(list_of(workspace)))))


def _asked(workspace: Workspace, person: str, sources: Sequence[str]) -> tuple[str, Erased, bool]:
    """The erasure's name, its marks so far, and whether it has been begun before."""
    known = sorted({*read_sources(workspace.data("raw")), TRAFFIC})
    if unknown := sorted(set(sources) - set(known)):
        raise InputError(f"--source: there is no {listed(unknown)}, only {listed(known)}")
    erased = Erased(key_for(workspace), set())
    erasure = erased.mark("erasure", person, *sorted(set(sources)))
    erased.marks.update(mark for name, mark in read_list(list_of(workspace)) if name == erasure)
    again = bool(erased.marks)
    for source in sources or (ANY_SOURCE, TRAFFIC):
        erased.add_person(source, person)
    return erasure, erased, again


def _described(traces: Traces, ledger: Engine, erasure: str, person: str) -> Json:
    with ledger.connect() as connection:
        trained = rows.marked_versions(connection, erasure).union(*traces.trained.values())
    return traces.described() | {
        "versions": [{"name": model, "version": version} for model, version in sorted(trained)],
        "alike": traces.alike(person),
        "out_of_reach": traces.out_of_reach(),
    }


def _tell_backups(workspace: Workspace) -> None:
    """So that one is cleaned when it is restored, even if this workspace is lost by then."""
    for copy in known_copies(workspace):
        with suppress(OSError, TenutoError):
            if copy.kind == "backup" and Path(copy.path).exists():
                add_to_list(on_disk(Path(copy.path + BESIDE_BACKUP)), read_list(list_of(workspace)))


def _remove(traces: Traces, ledger: Engine, erasure: str, names: files.Names) -> None:
    """What only mentions them goes first, while their records still say what they were called."""
    workspace = traces.workspace
    progress("erasing")
    with ledger.begin() as connection:
        rows.redact(connection, names.out_of_text)
        rows.mark_versions(connection, erasure, traces.trained)
    rows.remove_traffic(workspace, ledger, traces.traffic)
    files.redact_reports(workspace, names)
    traces.versions.remove(traces.erased, names.out_of_report)
    for path in traces.paths:
        files.delete(path)


def _settle(traces: Traces, ledger: Engine, names: files.Names) -> None:
    """Version what is left, and clear the places where what was deleted lingers."""
    workspace = traces.workspace
    copies = (replace(c, path=names.out_of_text(c.path)) if c.kind == "corpus" else c for c in known_copies(workspace))
    write_copies(workspace, copies)
    files.trim_embeddings(workspace)
    clear_site_cache(workspace)
    if versioning.raw_data_lacks_files(workspace) or (traces.interviews and workspace.data("raw").exists()):
        versioning.commit_raw_data(workspace, ERASE)
    files.clear_leavings(workspace)
    _rebuild(workspace, ledger)
    with ledger.connect() as connection:
        marked = rows.marked_versions(connection)
    try:
        if marked:
            Registry(workspace).mark_erased(marked)
    except TenutoError as error:
        traces.versions.failures["MLflow"] = str(error)


def _rebuild(workspace: Workspace, ledger: Engine) -> None:
    """SQLite zeroes what is deleted, but not the copies that it left when it moved rows between pages."""
    if not is_embedded(ledger):  # VACUUM FULL would stop all answers, and still not reach the server's log
        with ledger.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")  # its statistics quote common values
        return
    log, again = workspace.private("ledger.db-wal"), "run this command again"
    try:
        with ledger.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
    except OperationalError as error:
        raise TenutoError(f"the ledger could not be rebuilt ({error.orig}): {again}") from None
    deadline = time.monotonic() + WAIT_SECONDS
    while not scrub(ledger):
        if time.monotonic() > deadline:
            raise TenutoError(
                f"a program that is reading the ledger keeps {log} from being emptied: end it, and {again}"
            )
        time.sleep(0.1)
