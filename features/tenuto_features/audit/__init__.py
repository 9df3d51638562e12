"""What is wrong with a workspace's interviews. `ingest`, `audit` and the pipeline's first stage all ask here."""

from collections.abc import Iterator
from dataclasses import replace

from tenuto_core.prediction import MODELS
from tenuto_core.process import progress
from tenuto_core.scale import Scale
from tenuto_core.workspace import Workspace
from tenuto_features.audit import copies, labels, mixing, shortcuts, voice, words
from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import SEVERITIES, Finding
from tenuto_features.corpus.heard import read_corpus, read_voice
from tenuto_features.corpus.sources import TRAFFIC

CHECKS = (
    labels.faults,
    labels.outcomes,
    labels.split_leaks,
    voice.missing_data,
    voice.recordings,
    voice.bad_times,
    voice.dead_channels,
    words.languages,
    words.questionnaire,
    words.notes,
    shortcuts.length,
    shortcuts.interviewer,
    shortcuts.label_as_channel,
)


def audit(workspace: Workspace, source: str | None = None) -> list[Finding]:
    """Of one source or all, worst first. Excluded interviews are only listed.

    An `error` is what would spoil a model, so a source that no model trains on has none.
    """
    (sources, records), settings, cohorts = read_corpus(workspace), workspace.settings, []
    for name, terms in sources.items():
        models = {model for model in MODELS if name in (getattr(settings, model).sources or [name])}
        theirs = [record for record in records if record.source == name and not record.excluded]
        scale = Scale.parse(terms.scale or settings.scale.name)
        cohorts.append(Cohort(name, terms, scale, theirs, models, lambda r: read_voice(workspace, r).rows, settings))

    findings = [*copies.across(cohorts), *mixing.across(cohorts), *labels.across(cohorts)]
    for cohort in cohorts:
        if source in (None, cohort.name):
            progress(f"auditing {len(cohort.records)} interviews of source {cohort.name}")
            excluded = [record.id for record in records if record.source == cohort.name and record.excluded]
            findings += [replace(finding, source=cohort.name) for finding in _within(cohort, excluded)]
    unused = {cohort.name for cohort in cohorts if not cohort.models}
    findings = [
        replace(
            f, ids=sorted(f.ids), severity="warning" if f.severity == "error" and f.source in unused else f.severity
        )
        for f in map(_without_blocking, findings)
        if source in (None, f.source)
    ]
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.code, finding.ids))


def _without_blocking(finding: Finding) -> Finding:
    """Nobody vets traffic, so what is wrong with it is left out, and stops no training."""
    if finding.source != TRAFFIC or finding.severity != "error":
        return finding
    return replace(finding, severity="warning", message=f"left out: {finding.message}", left_out=finding.ids)


def _within(cohort: Cohort, excluded: list[str]) -> Iterator[Finding]:
    yield from (finding for check in CHECKS for finding in check(cohort) if finding.ids)
    if excluded:
        yield Finding("excluded", "note", excluded, "left out of training; `tenuto exclude --undo ID` takes one back")
    if cohort.source.licence:
        yield Finding("licence", "note", [], cohort.source.licence)
