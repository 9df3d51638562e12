"""`tenuto erase`, `backup` and `restore`, and their JSON in words."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator

from tenuto.cli.display import Json, printable, show
from tenuto_core.errors import TenutoError, listed
from tenuto_core.workspace import Workspace

COUNTED = {
    "answers": "answers, with their reviews and monitoring",
    "labels": "labels",
    "live_interviews": "live interviews",
    "recordings": "recording jobs",
    "inputs": "retained or waiting inputs",
}


def erase(arguments: Namespace) -> None:
    (_erase_listed if arguments.listed else _erase_person)(arguments)


def _erase_listed(arguments: Namespace) -> None:
    from tenuto_services.care.erasure import erase_listed

    found = erase_listed(Workspace.open(arguments.workspace))
    show(arguments, found, lambda _: "\n".join(_under("Erased:", found)))


def _erase_person(arguments: Namespace) -> None:
    from tenuto_services.care.erasure import erase

    result = erase(
        Workspace.open(arguments.workspace), arguments.person, arguments.source, None if arguments.yes else _confirm
    )
    show(arguments, result, lambda done: _erasure(done, "Erased:", "Trained on them, and now marked"))
    for place, cause in result["unfinished"].items():
        raise TenutoError(f"{place} is not done ({cause}): mend that, and run this command again")


def backup(arguments: Namespace) -> None:
    from tenuto_services.care.backup import back_up

    written = back_up(Workspace.open(arguments.workspace), arguments.path)
    show(arguments, written, "Wrote {path}, of {bytes:,} bytes. It holds patients' data, unencrypted.".format_map)


def restore(arguments: Namespace) -> None:
    from tenuto_services.care.restore import restore

    show(arguments, restore(arguments.path, arguments.folder, arguments.erased, arguments.workspace), _restored)


def _confirm(plan: Json) -> None:
    print(
        printable(_erasure(plan, "This would erase, for good:", "Trained on them, and to be marked")), file=sys.stderr
    )
    if not (sys.stdin and sys.stdin.isatty()):
        raise TenutoError("nothing was erased, since there is no terminal to ask at: pass --yes")
    print("Type yes to erase: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TenutoError("nothing was erased")


def _erasure(found: Json, title: str, marked: str) -> str:
    lines = _under(title, found)
    if versions := ["{name} version {version}".format(**each) for each in found["versions"]]:
        lines.append(f"{marked}: {', '.join(versions)}. Train and promote again to replace them.")
    if found["alike"]:
        lines.append(f"Left alone, though the name is alike: {listed(found['alike'])}.")
    lines += ["Out of reach:", *("  {where}: {what}".format(**each) for each in found["out_of_reach"])]
    return "\n".join([*lines, "  any clone, export or disk snapshot that Tenuto does not know of"])


def _under(title: str, found: Json) -> list[str]:
    return [title, *(list(_removed(found)) or ["  nothing more"])]


def _removed(found: Json) -> Iterator[str]:
    yield from ("  interview {id} of source {source}".format(**each) for each in found["interviews"])
    if found["sent_as"]:
        yield f"  what was sent as {', '.join(found['sent_as'])}"
    yield from (f"  {words}: {found[name]}" for name, words in COUNTED.items() if found[name])
    yield from (f"  {path}" for path in found["files"])
    yield from (f"  files of every version, in {store}: {count}" for store, count in found["objects"].items() if count)


def _restored(result: Json) -> str:
    lines = ["Restored the backup of {at} in {workspace}.".format(**result)]
    if removed := list(_removed(result["erased"])) if result["erased"] else []:
        lines += ["Left out, since they were erased:", *removed]
    if not result["erasures_from"]:
        lines.append("No later list of erased people was found. If anyone was erased since, erase them again.")
    return "\n".join([*lines, f"Next: tenuto -C {shlex.quote(result['workspace'])} up"])
