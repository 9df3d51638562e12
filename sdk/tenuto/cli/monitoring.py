"""`status`, and the commands for labels and alarms."""

from argparse import Namespace
from dataclasses import asdict
from typing import Literal

from tenuto.cli.display import Json, show, table
from tenuto.cli.retraining import retraining_in_words
from tenuto_core.errors import InputError, listed
from tenuto_core.workspace import Workspace

REFUSALS_SHOWN = 20
FIGURES = {
    "coverage 0.9": "90% intervals held {:.0%}",
    "crps": "CRPS {:.2f}",
    "mae": "MAE {:.2f}",
    "brier": "Brier {:.3f}",
    "calibration_error": "calibration error {:.3f}",
    "sensitivity": "sensitivity {:.0%}",
    "specificity": "specificity {:.0%}",
}


def status(arguments: Namespace) -> None:
    from tenuto_services.status import status

    show(arguments, status(Workspace.open(arguments.workspace)), _status)


def label(arguments: Namespace) -> None:
    from tenuto_services.labelling import label_from_file

    result = label_from_file(Workspace.open(arguments.workspace), arguments.path, arguments.dates)
    show(arguments, asdict(result), _labelled)
    if result.refused:
        first = "line {line}: {cause}".format(**result.refused[0])
        raise InputError(f"{arguments.path.name}, {first}; refused: {len(result.refused)}, and the other rows are kept")


def monitor_ack(arguments: Namespace) -> None:
    _act(arguments, "ack")


def monitor_rebaseline(arguments: Namespace) -> None:
    _act(arguments, "rebaseline")


def monitor_history(arguments: Namespace) -> None:
    from tenuto_core.ledger import open_ledger
    from tenuto_services.monitor.actions import actions_of

    with open_ledger(Workspace.open(arguments.workspace)).connect() as connection:
        show(arguments, actions_of(connection, arguments.model), _actions)


def _status(state: Json) -> str:
    lines = ["Workspace {workspace}: {interviews} interviews.".format(**state)]
    jobs = ", ".join(f"{count} {name}" for name, count in state["recordings"].items() if count)
    notes = {"transcriber": f"; recordings: {jobs}" * bool(jobs), "monitor": "; it has more to read" * state["behind"]}
    if state["addresses"]:
        notes |= {"serving": f" at {state['addresses']['api']}", "registry": f" at {state['addresses']['mlflow']}"}
    lines += [f"{service} is {how}{notes.get(service, '')}" for service, how in state["services"].items()]
    columns = ["champion", "challenger", "serving"]
    rows = [(name, *(model[c] or "-" for c in columns)) for name, model in state["models"].items()]
    lines += ["", table(rows, ["model", *columns])]
    for name, model in state["models"].items():
        lines += ["", *_health(name, model["monitoring"])] if model["monitoring"] else []
    return "\n".join([*lines, "", retraining_in_words(state["retraining"])])


def _health(model: str, health: Json) -> list[str]:
    drift, calibration, labels = health["drift"], health["calibration"], health["labels"]
    over = f"over {drift['answers']} answers"
    if drift["rebaselining"]:
        over = "a new reference is being gathered"
    elif drift["scores"]:
        signal, shift = max(drift["scores"].items(), key=lambda item: abs(item[1]))
        over = f"the largest shift is {shift:+.2f} deviations, in {signal}, {over}"
    lines = [f"{model} version {health['version']}", f"  drift: {_state(drift)}; {over}"]
    lines += [f"    {_alarm(alarm)}" for alarm in drift["alarms"]]
    lines.append(f"  calibration: {_state(calibration)}; over {calibration['labels']} labels")
    lines += [f"    {_alarm(alarm)}" for alarm in calibration["alarms"]]
    for group in calibration["groups"]:
        who = "{attribute} {value} ({labels})".format(**group) if group["attribute"] else "everyone"
        shown = [words.format(group["figures"][name]) for name, words in FIGURES.items() if name in group["figures"]]
        lines.append(f"    {who}: {', '.join(shown)}")
    return lines + ([f"  labels: {_returns(labels)}"] if labels["answers"] else [])


def _act(arguments: Namespace, action: Literal["ack", "rebaseline"]) -> None:
    from tenuto_services.monitor.actions import act

    show(arguments, act(Workspace.open(arguments.workspace), arguments.model, action, arguments.reason), _acted)


def _labelled(result: Json) -> str:
    lines = [f"Labels: {result['recorded']} recorded, {result['repeated']} repeated, {len(result['refused'])} refused."]
    lines += ["line {line}: {cause}".format(**refusal) for refusal in result["refused"][:REFUSALS_SHOWN]]
    lines += ["--json lists every refusal"] * (len(result["refused"]) > REFUSALS_SHOWN)
    for key, words in ("corrections", "replace an earlier label"), ("unmatched", "match no monitored answer so far"):
        lines += [f"Lines that {words}: {listed(map(str, result[key]))}"] if result[key] else []
    return "\n".join(lines)


def _acted(done: Json) -> str:
    which = "{model} version {version}".format(**done)
    if done["action"] == "ack":
        return f"Acknowledged for {which}, while the shift lasts: {_names(done['alarms'])}."
    when = (
        f"after {done['needs']} more scored answers, at the least; until then it is not tested"
        if done["needs"]
        else "from now on"
    )
    return f"Drift of {which} is measured from recent traffic {when}."


def _actions(actions: list[Json]) -> str:
    rows = [(a["at"], a["action"], a["version"], a["by"], _names(a["alarms"]), a["reason"] or "") for a in actions]
    return table(rows, ["when", "action", "version", "by", "alarms", "reason"]) if rows else "Nothing has been done."


def _names(alarms: list[Json]) -> str:
    return ", ".join("{signal} {direction}".format(**alarm) for alarm in alarms)


def _state(findings: Json) -> str:
    return "ALARM" if findings["state"] == "alarm" else str(findings["state"]).replace("_", " ")


def _alarm(alarm: Json) -> str:
    return "{signal} {direction} since {began}".format(**alarm) + ", acknowledged" * bool(alarm["acknowledged"])


def _returns(labels: Json) -> str:
    answers, labelled = labels["answers"], labels["labelled"]
    words = f"{sum(labelled.values())} of {sum(answers.values())} answers have one"
    if labels["delay"]:
        words += f", half of them within {labels['delay']['0.5'] / 86_400:.1f} days"
    if labels["depends_on_prediction"]:
        positive, negative = (labelled.get(kind, 0) / answers[kind] for kind in ("positive", "negative"))
        words += f"; {positive:.0%} of positive ones do and {negative:.0%} of negative ones, which skews the figures"
    return words
