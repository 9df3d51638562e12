"""The stage that lets nothing else run while the corpus has an error."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict

from tenuto_core.errors import TenutoError, listed
from tenuto_core.ledger.trained import Person
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.heard import read_corpus
from tenuto_features.corpus.sources import chosen
from tenuto_features.corpus.store import Record, key_of

LEFT_OUT = "left_out.json"  # later stages depend on this and not on the findings, so a new warning retrains nothing


def audit(workspace: Workspace) -> None:
    from tenuto_features.audit import audit as findings_of

    findings = findings_of(workspace)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        first = errors[0]
        raise TenutoError(
            f"the audit found {listed(dict.fromkeys(error.code for error in errors))}. In {listed(first.ids)} of "
            f"source {first.source}, {first.message}. `tenuto audit` lists all; fix them, or `tenuto exclude ID`"
        )
    if warnings := Counter(finding.code for finding in findings if finding.severity == "warning"):
        progress(f"audit: warnings of {listed(warnings, most=20)}; `tenuto audit` shows them")
    workspace.report("").mkdir(exist_ok=True)
    workspace.report("audit.json").write_text(json.dumps(list(map(asdict, findings)), indent=1) + "\n")
    left_out = sorted(key_of(finding.source, name) for finding in findings for name in finding.left_out)
    workspace.report(LEFT_OUT).write_text(json.dumps(left_out) + "\n")


def records_for(workspace: Workspace, model: str) -> list[Record]:
    """The usable ones of the model's sources."""
    terms, records = read_corpus(workspace)
    return usable(workspace, records, chosen(terms, getattr(workspace.settings, model).sources, model))


def person_of(record: Record) -> Person:
    return record.source, record.name


def usable(workspace: Workspace, records: Iterable[Record], sources: Collection[str]) -> list[Record]:
    """Those of these sources that neither the user nor the audit has left out."""
    left_out = set(json.loads(path.read_bytes()) if (path := workspace.report(LEFT_OUT)).exists() else ())
    return [r for r in records if r.source in sources and not r.excluded and r.key not in left_out]
