"""Whether a model would train on two scales, or on two voice extractors."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.sources import TRAFFIC
from tenuto_features.voice import channel_difference


def across(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    voiced = [cohort for cohort in cohorts if "risk" in cohort.models and cohort.with_voice]
    usual = {cohort: Counter(record.channels for record in cohort.with_voice).most_common(1)[0][0] for cohort in voiced}
    for cohort in cohorts:
        yield from _scale(cohort)
    for cohort in voiced:
        for channels in dict.fromkeys(record.channels for record in cohort.with_voice):
            if difference := channel_difference(channels, usual[cohort]):
                ids = [record.id for record in cohort.records if record.channels == channels]
                message = f"the voice channels differ from most of this source's ({difference}): use one extractor"
                yield Finding("channel_mismatch", "error", ids, message, cohort.name)
        for other in (each for each in voiced if each.name != TRAFFIC):  # it is traffic that gives way
            names = [each.source.extractor for each in (cohort, other)]
            difference = channel_difference(usual[cohort], usual[other])
            if difference or (all(names) and len({str(name).casefold() for name in names}) > 1):
                message = (
                    f"its voice extractor differs from that of source {other.name} "
                    f"({difference or f'{names[0]}, not {names[1]}'}): choose with risk.sources in params.yaml "
                    "or, if both have audio, set `voice: tenuto`"
                )
                yield Finding("channel_mismatch", "error", [r.id for r in cohort.with_voice], message, cohort.name)
                break


def _scale(cohort: Cohort) -> Iterator[Finding]:
    reads = {"severity": cohort.with_words, "risk": cohort.with_voice}
    scored = {record.id for model in cohort.models for record in reads[model] if record.labels.score is not None}
    if scored and cohort.scale != (ours := cohort.settings.scale):
        message = (
            f"this source is scored on {cohort.scale.name}, and the models on {ours.name}: choose with `sources` or "
            f"`scale` in params.yaml or, if it is on {ours.name}, ingest it again with --scale {ours.name}"
        )
        yield Finding("scale_mismatch", "error", list(scored), message, cohort.name)
