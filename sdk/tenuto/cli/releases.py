"""The commands that release a model, and their JSON in words."""

from argparse import Namespace
from typing import Any

from tenuto.cli.commands import reading_of
from tenuto.cli.display import Json, show, table
from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace

LEFT_OUT = {
    "trained_on": "of people that were trained on, or copies of the workspace's interviews",
    "repeated": "repeated within the cohort",
    "unlabelled": "with no label",
    "no_input": "without the input that the model reads",
    "both_abstained": "on which both abstained",
    "shadow_failed": "on which the shadow failed",
    "shadow_unlabelled": "shadowed, with no label yet",
    "shadow_known_person": "shadowed, of people that were trained on or are in the test split, or replayed",
}


def gate(arguments: Namespace) -> None:
    from tenuto_training.release.clearance import refusal
    from tenuto_training.release.gate import gate

    reading = reading_of(arguments)
    report = gate(Workspace.open(arguments.workspace), arguments.model, arguments.version, arguments.data, reading)
    show(arguments, report, _gated)
    if report["verdict"] != "pass":
        raise TenutoError(refusal(report))


def promote(arguments: Namespace) -> None:
    from tenuto_training.release.promotion import promote

    move = promote(Workspace.open(arguments.workspace), arguments.model, arguments.version, arguments.reason)
    show(arguments, move, _moved)


def rollback(arguments: Namespace) -> None:
    from tenuto_training.release.promotion import rollback

    show(arguments, rollback(Workspace.open(arguments.workspace), arguments.model, arguments.reason), _moved)


def history(arguments: Namespace) -> None:
    from tenuto_training.release.state import history

    show(arguments, history(Workspace.open(arguments.workspace), arguments.model), _moves)


def shadow(arguments: Namespace) -> None:
    from tenuto_training.release.shadow import shadow

    state = shadow(Workspace.open(arguments.workspace), arguments.model, arguments.version, arguments.off)
    show(arguments, state, _shadowed)


def lineage(arguments: Namespace) -> None:
    from tenuto_training.release.lineage import lineage

    show(arguments, lineage(Workspace.open(arguments.workspace), arguments.prediction_id), _traced)


def _gated(report: Json) -> str:
    rows = [
        (
            check["name"],
            check["verdict"] + ("" if check["blocking"] or check["verdict"] == "pass" else " (does not block)"),
            *("-" if check[key] is None else f"{check[key]:+.3f}" for key in ("estimate", "low", "high")),
            f"{check['margin']:g}",
            check["people"],
        )
        for check in report["checks"]
    ]
    cohort, abstained = report["cohort"], report["abstained"]
    where = "the outside cohort" if cohort["outside"] else "the test split"
    lines = [
        f"{report['model']} version {report['version']} against {_rival(report)}: {report['verdict']}\n",
        table(rows, ["check", "verdict", "worse by", "low", "high", "margin", "people"]),
        f"\nInterviews: {report['interviews'] - report['shadow_pairs']} from {where}"
        + (f", and {report['shadow_pairs']} shadow pairs." if report["shadow_pairs"] else "."),
        *(f"Scored as the constant: {n} that the {who} did not answer." for who, n in abstained.items() if n),
        *(f"Left out: {count} {LEFT_OUT[cause]}." for cause, count in report["left_out"].items()),
        f"Uses of {where}: {cohort['uses']}. Versions judged on it: {cohort['versions']}.",
    ]
    if report["too_uncertain"]:
        lines.append(f"Its confidence threshold, which the checks ignore, would withhold {report['too_uncertain']}.")
    if not report["champion"] and not cohort["outside"]:
        lines.append("The `constant` check also has the out-of-fold predictions that were made in training.")
    return "\n".join(lines)


def _moved(move: Json) -> str:
    if move["version"] == move["previous"]:
        moved = "{model} version {version} is already the champion.".format(**move)
    else:
        moved = "{model} version {version} is now the champion".format(**move)
        moved += f", in place of {move['previous']}" * bool(move["previous"]) + f": {_grounds(move)}."
    return "\n".join([moved, *(f"Trained on source {name}: {terms}" for name, terms in move["licences"].items())])


def _moves(moves: list[Json]) -> str:
    rows = [
        (m["at"], m["action"], m["previous"] or "-", m["version"] or "-", m["by"], _grounds(m), m["reason"] or "")
        for m in moves
    ]
    headers = ["when", "action", "from", "to", "by", "evidence", "reason"]
    return table(rows, headers) if rows else "No champion yet: run `tenuto promote`."


def _grounds(move: Json) -> str:
    gated = move["evidence"]
    if move["action"] == "rollback":
        return "rolled back"
    if move["skipped_gate"]:
        return "skipped the gate" + (f", whose last verdict was {gated['verdict']}" if "verdict" in gated else "")
    deciding, outside = gated["checks"][0], " of an outside cohort" * gated["cohort"]["outside"]
    by = f"with a gain of {abs(deciding['estimate']):.3f} over {_rival(gated)}"
    return f"passed the gate, {by} on {deciding['people']} people{outside}"


def _rival(report: Json) -> str:
    return f"version {report['champion']}" if report["champion"] else "a constant"


def _shadowed(state: Json) -> str:
    if not state["version"]:
        return "{model} has no shadow.".format(**state)
    doing = "shadows" if state["shadowing"] else "no longer shadows"
    return (
        "{model} version {version} {doing} version {champion}. "
        "Pairs so far: {pairs}. With labels: {labelled}. Failures of the shadow: {failed}."
    ).format(doing=doing, **state)


def _traced(found: Json) -> str:
    move = found["release"]
    shown = found | {"release": move and f"{move['action']} by {move['by']} at {move['at']}: {_grounds(move)}"}
    return table([(key, _flat(value)) for key, value in shown.items() if value is not None], [])


def _flat(value: Any, prefix: str = "") -> str:
    if not isinstance(value, dict):
        return f"{prefix.removesuffix('.')}: {value}" if prefix else str(value)
    return "\n".join(_flat(each, f"{prefix}{key}.") for key, each in value.items() if each is not None)
