"""A person to be erased, and a search for them that does not depend on Tenuto's own."""

import subprocess
import sys

from planted import CHANNELS, write
from tenuto_core import process
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.store import read_records

PERSON, VISIT, MARKER = "Zx-7731-quill", "visit-of-zx-7731", "my heliotrope accordion"


def add(workspace, folder, interviews, source=None):
    """Each id's person and words."""
    labels = "id,person,score\n" + "".join(f"{name},{person},12\n" for name, (person, _) in interviews.items())
    said = "id,text\n" + "".join(f"{name},{text}\n" for name, (_, text) in interviews.items())
    return ingest(workspace, write(folder, {"labels.csv": labels, "utterances.csv": said}), Reading(), source)


def their_visit(folder, rows, words):
    said = "".join(f"{VISIT},I have {words} {MARKER} for {days} days.\n" for days in range(8))
    voice = "".join(",".join([VISIT, *map(str, row)]) + "\n" for row in rows.tolist())
    files = {"utterances.csv": f"id,text\n{said}", "acoustics.csv": f"id,{','.join(CHANNELS)}\n{voice}"}
    return write(folder, {"labels.csv": f"id,person,score,label,split\n{VISIT},{PERSON},17,0,train", **files})


def ids_in(workspace):
    return {(record.source, record.id) for record in read_records(workspace.data("raw"))}


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, env=process.child_environment())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dvc(folder, *arguments):
    return run(folder, sys.executable, "-m", "dvc", *map(str, arguments)).decode()


def holders(*folders, needles=(PERSON, VISIT, MARKER)):
    """Every file that has one of these in its name or bytes, in any case. git's objects are unpacked."""
    sought = [each.lower().encode() if isinstance(each, str) else each.lower() for each in needles]
    found = set()
    for path in (path for folder in folders for path in folder.rglob("*")):
        if path.name == ".git":
            content = run(path.parent, "git", "cat-file", "--batch-all-objects", "--batch")
        elif path.name.startswith("ledger.db"):  # closing it here would drop this process's SQLite locks
            content = run(path.parent, "cat", path)
        else:
            content = path.read_bytes() if path.is_file() else b""
        if any(each in (path.name.encode() + content).lower() for each in sought):
            found.add(path)
    return found
