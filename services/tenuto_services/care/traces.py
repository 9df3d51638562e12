"""Finding all that a workspace holds of a person. Nothing here changes it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from tenuto_core import versioning
from tenuto_core.addresses import VARIABLES
from tenuto_core.ledger.trained import Person
from tenuto_core.outside import known_copies
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.erased import Erased
from tenuto_features.corpus.labels import loosely
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_features.corpus.store import RECORD
from tenuto_services.care import files, rows
from tenuto_services.care.versions import Stored, Versions

Json = dict[str, Any]
COPIES = {
    "corpus": "the corpus that was ingested",
    "report": "a report",
    "backup": "a backup, which `tenuto restore` cleans",
    "workspace": "the workspace that this one was restored from",
}
SERVERS = {
    "ledger": "the database's write-ahead log, free pages, replicas and backups",
    "storage": "earlier versions of objects, if the bucket keeps them; and other clones, until `tenuto erase --listed`",
}


@dataclass(frozen=True)
class Traces:
    workspace: Workspace
    erased: Erased  # with a mark for each thing that was found
    versions: Versions
    interviews: set[Stored]  # as each version has them
    others: set[Stored]  # the rest of today's corpus
    traffic: rows.Traffic
    trained: dict[Person, set[tuple[str, int]]]
    paths: list[Path]  # to delete, in this order

    @property
    def names(self) -> set[str]:
        ids = {name for each in self.interviews for name in (each.id, each.name)}
        taken = {name for each in self.others for name in (each.id, each.name)}
        return self.traffic.names | {name for _, name in self.trained} | (ids - taken)

    @property
    def any(self) -> bool:
        return bool(self.interviews or self.trained or self.paths or any(vars(self.traffic).values()))

    def described(self) -> Json:
        theirs, traffic = self.versions.objects_of(self.erased), self.traffic
        return {
            "interviews": [{"source": s, "id": i} for s, i in sorted({(r.source, r.id) for r in self.interviews})],
            "sent_as": sorted(traffic.names),
            "answers": len(traffic.answers),
            "labels": len(traffic.labels),
            "live_interviews": len(traffic.live),
            "recordings": len(traffic.jobs),
            "inputs": len(traffic.inputs),
            "files": [str(path.relative_to(self.workspace.root)) for path in self.paths],
            "objects": {store.title: len(theirs & store.paths.keys()) for store in self.versions.stores},
        }

    def out_of_reach(self) -> list[dict[str, str]]:
        found = [(title, f"it could not be cleared: {cause}") for title, cause in self.versions.failures.items()]
        for store in self.versions.stores:
            if any(self.versions.without(listing, self.erased) != listing for listing in store.foreign):
                found.append((store.title, "another workspace or clone keeps an interview of the same id there"))
        sources = {each.source for each in self.interviews}
        for copy in known_copies(self.workspace):
            if copy.kind != "corpus" or copy.source in sources or not self.any:
                found.append((copy.path, COPIES[copy.kind]))
        found += [
            (VARIABLES[store], what) for store, what in SERVERS.items() if getattr(self.workspace.addresses, store)
        ]
        return [{"where": where, "what": what} for where, what in found]

    def alike(self, name: str) -> list[str]:
        """People who stay, though they may be the one who was meant."""
        close = (each for each in self.others if loosely(name) in (loosely(each.name), loosely(each.id)))
        return sorted({f"{each.name} of source {each.source}" for each in close})


def find(workspace: Workspace, ledger: Engine, versions: Versions, erased: Erased) -> Traces:
    """`erased` grows by all that leads on from it: an answer's retained input, and the interview made of that."""
    today = {path.parent.name: Stored.parse(path.read_bytes()) for path in workspace.data("raw").glob(f"*/{RECORD}")}
    stored = {*filter(None, today.values()), *versions.records.values()}
    with ledger.connect() as connection:
        known = -1
        while known < (known := len(erased.marks)):
            for record in stored:
                latest = today.get(record.key) or record  # which decides, if its `person` was corrected
                if erased.has_person(latest.source, latest.name):
                    erased.add("interview", record.key)
                    if record.source == TRAFFIC:
                        erased.add_person(TRAFFIC, record.id)
            traffic = rows.find_traffic(workspace, connection, erased)
        interviews = {record for record in stored if erased.has("interview", record.key)}
        others = set(filter(None, today.values())) - interviews
        once = {(r.source, r.name) for r in interviews} - {(r.source, r.name) for r in others}
        trained = rows.trained_on_them(connection, lambda *person: person in once or erased.has_person(*person))

    paths = files.files_of(workspace, erased)
    _require_the_rest(workspace, versions, erased)
    mistaken = [oid for oid, r in versions.records.items() if r.person and erased.has_person(r.source, r.person)]
    _mark_objects(erased, [*mistaken, *(oid for oid, r in versions.records.items() if r in interviews)])
    _mark_objects(erased, [*files.dvc_hashes(paths), *versions.objects_of(erased)])
    paths = [*files.mixed_files(workspace), *paths] if interviews or paths else []
    return Traces(workspace, erased, versions, interviews, others, traffic, trained, paths)


def _mark_objects(erased: Erased, oids: Collection[str]) -> None:
    for oid in oids:
        erased.add("object", oid)


def _require_the_rest(workspace: Workspace, versions: Versions, erased: Erased) -> None:
    """The corpus is about to get a new version. It may lack only their files, as after an erase that was stopped."""
    if workspace.data("raw.dvc").exists():
        listing = versions.listing(versioning.raw_data_hash(workspace))
        rest = (workspace.data("raw") / entry["relpath"] for entry in versions.without(listing or [], erased))
        if listing is None or not all(map(Path.exists, rest)):
            versioning.require_raw_data_checked_out(workspace)
