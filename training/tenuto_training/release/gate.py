"""Whether a version may replace the champion, or become the first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from safetensors.numpy import save

from tenuto_core.errors import InputError, TenutoError
from tenuto_core.ledger.gates import add_gate, gates_of, shadowed
from tenuto_core.ledger.trained import Person, people_trained_on
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.labels import loosely
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.store import Record
from tenuto_features.voice import EXTRACTOR
from tenuto_training.bundle import Bundle
from tenuto_training.pipeline.audit import person_of
from tenuto_training.release.checks import verdict_of
from tenuto_training.release.comparison import SUBGROUP, Comparison
from tenuto_training.release.copies import kept_bundle
from tenuto_training.release.evidence import Evidence
from tenuto_training.release.losses import task_of
from tenuto_training.release.pairs import Pair, scored_pairs, shadow_pairs
from tenuto_training.release.people import People, fingerprint
from tenuto_training.release.state import Json, Release


def gate(
    workspace: Workspace,
    model: str,
    version: int | None = None,
    data: Path | None = None,
    reading: Reading | None = None,
) -> Json:
    """Judge a version, by default the challenger, on the workspace's people or on the corpus at `data`."""
    release = Release.open(workspace, model)
    chosen = release.chosen(version)
    return judge(release, chosen.version, release.registry.fetch(chosen), data, reading)


def judge(
    release: Release, version: int, bundle: Bundle, data: Path | None = None, reading: Reading | None = None
) -> Json:
    """Run the gate and record it. The champion itself is judged as a first version would be."""
    workspace, model, task = release.workspace, release.model, task_of(bundle)
    champion = None if release.champion == version else release.champion
    rival = _champion(release, champion, bundle) if champion else None
    people = People.read(workspace, model, task)
    known = people.known()
    trained = trained_on(release, version, known) | (trained_on(release, champion, known) if champion else set())

    if data:
        records, source = people.outside(data, _for(bundle, reading or Reading()))
    else:
        records, source = people.test(recalibrated=bool(champion) and "recalibrated" in bundle.lineage), None
    own = {person_of(record) for record in people.stored if record.labels.split == "test"} if data else set()
    unseen = people.unseen(records, trained | own, source)
    pairs = list(scored_pairs(task, unseen, bundle, rival))
    failures = []
    if champion and not data:
        taken = {loosely(name) for _, name in trained | set(map(person_of, unseen))} | people.input_hashes()
        seen = shadowed(release.ledger, model, version, champion)
        pairs, failures = pairs + shadow_pairs(task, seen, taken, people.left_out), [each.failed for each in seen]
    if champion:
        people.left_out["both_abstained"] = sum(map(_unanswered, pairs))
    if data and all(map(_unanswered, pairs)):
        cause = (
            "each was trained on, or is in the test split"
            if not pairs
            else f"`tenuto predict {model} {data}` shows why none is scored"
        )
        raise InputError(f"no interview of {data} can judge {model}: {cause}")
    pairs = [pair for pair in pairs if not (champion and _unanswered(pair))]

    comparison = Comparison(task, workspace.settings.gate, pairs, known)
    if rival:
        checks = comparison.replacement(failures, same_model=_same_model(bundle, rival))
    else:
        checks = comparison.first(None if data else Evidence(**bundle.evidence))
    verdict, needed = verdict_of(checks), [check.more_people or 0 for check in checks if check.blocking]
    cohort = fingerprint(records)
    earlier = [run["version"] for run in gates_of(release.ledger, model) if run["cohort"]["id"] == cohort]
    report = {
        "model": model,
        "version": version,
        "champion": champion,
        "verdict": verdict,
        "more_people": (max(needed) or None) if verdict == "inconclusive" else None,
        "checks": list(map(asdict, checks)),
        "cohort": {"id": cohort, "outside": bool(data), "uses": len(earlier) + 1, "versions": len({*earlier, version})},
        **_counts(pairs, people.left_out, bool(champion)),
        "settings": workspace.settings.gate.model_dump(),
    }
    add_gate(release.ledger, for_the_record(report))
    return report


def for_the_record(report: Json) -> Json:
    """Without the subgroups that blocked nothing: they are small, and two of their means may differ by one person."""
    return report | {"checks": [c for c in report["checks"] if c["blocking"] or not c["name"].startswith(SUBGROUP)]}


def _champion(release: Release, champion: int, challenger: Bundle) -> Bundle:
    instead = f"promote with --override --reason TEXT, or see `tenuto history {release.model}`"
    try:
        bundle = kept_bundle(release.workspace, release.model, champion)
    except TenutoError as error:
        raise TenutoError(f"there is no champion to compare with ({error}): {instead}") from None
    if bundle.scale != challenger.scale:
        raise TenutoError(
            f"a version on {challenger.scale} cannot be compared with the champion, on {bundle.scale}: {instead}"
        )
    return bundle


def _same_model(one: Bundle, other: Bundle) -> bool:
    """Apart from their confidence thresholds."""
    configs = [each.config | {"max_sd": None, "min_confidence": None} for each in (one, other)]
    return configs[0] == configs[1] and save(one.tensors) == save(other.tensors)


def trained_on(release: Release, version: int, known: Sequence[Record]) -> set[Person]:
    """Of a version that `train` did not register, assume everyone that it would train on today."""
    return people_trained_on(release.ledger, release.model, version) or set(map(person_of, known))


def _for(bundle: Bundle, reading: Reading) -> Reading:
    hears = bundle.config.get("extractor") == EXTRACTOR
    return replace(reading, voice=bundle.model == "risk", audio="instead" if hears else "needed")


def _unanswered(pair: Pair) -> bool:
    return pair.challenger is None and pair.champion is None


def _counts(pairs: Sequence[Pair], left_out: Counter[str], has_champion: bool) -> Json:
    abstained = {
        "challenger": sum(pair.challenger is None for pair in pairs),
        "champion": sum(pair.champion is None for pair in pairs) if has_champion else 0,
    }
    return {
        "people": len({pair.person for pair in pairs}),
        "interviews": len(pairs),
        "shadow_pairs": sum(pair.length is None for pair in pairs),
        "abstained": abstained,
        "too_uncertain": sum(pair.too_uncertain for pair in pairs),
        "left_out": dict(+left_out),
    }
