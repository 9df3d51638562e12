"""The stage that lets nothing else run while the corpus has an error."""

import json
from collections import Counter
from dataclasses import asdict

from tenuto_core.errors import TenutoError, listed
from tenuto_core.process import progress
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.sources import chosen, read_sources
from tenuto_features.corpus.store import Record, key_of, read_records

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
    """Those of the model's sources that neither the user nor the audit has left out."""
    raw, left_out = workspace.data("raw"), set(json.loads(workspace.report(LEFT_OUT).read_bytes()))
    sources = chosen(read_sources(raw), getattr(workspace.settings, model).sources, model)
    return [r for r in read_records(raw) if r.source in sources and not r.excluded and r.key not in left_out]
