"""What the gates that a version has been through mean for promoting it, and the same in words."""

from typing import Any

from tenuto_core.errors import TenutoError

Json = dict[str, Any]
OVERRIDE = "promote with --override --reason TEXT"


def cleared_by(own: Json, recorded: list[Json]) -> Json:
    """The gate that lets a promotion go ahead, given the one on the workspace's people and this pair's earlier ones.

    A pass on any cohort would let a user try cohorts until one passes, so a failure on any of them stands.
    """
    outside = {run["cohort"]["id"]: run for run in recorded if run["cohort"]["outside"]}.values()  # the latest of each
    for run in (own, *outside):
        if run["verdict"] == "fail":
            raise TenutoError(f"{refusal(run)}, or {OVERRIDE}")
    for run in (own, *outside):
        if run["verdict"] == "pass" and run["settings"] == own["settings"]:
            return run
    raise TenutoError(f"{refusal(own)}, or {OVERRIDE}")


def refusal(report: Json) -> str:
    """Of a gate that did not pass: which check, its figures, and what to do."""
    check = next(c for c in report["checks"] if c["blocking"] and c["verdict"] == report["verdict"])
    if report["champion"]:
        outcome = "fails the gate against" if check["verdict"] == "fail" else "is not shown to be as good as"
        outcome += f" version {report['champion']}"
    elif check["name"] == "constant":
        outcome = "is not shown to beat a constant prediction"
    else:
        outcome = "fails the gate" if check["verdict"] == "fail" else "does not pass the gate"
    where = " on an outside cohort" * report["cohort"]["outside"]
    return f"{report['model']} version {report['version']} {outcome}{where} ({_figures(check)}): {_advice(report)}"


def _figures(check: Json) -> str:
    if check["estimate"] is None:
        return f"{check['name']}: {check['people']} labelled people are too few to tell"
    return (
        "{name}: {estimate:+.3f}, between {low:+.3f} and {high:+.3f}, on {people} people; "
        "above 0 is worse, and the margin is {margin:g}"
    ).format(**check)


def _advice(report: Json) -> str:
    if report["verdict"] == "fail":
        return "train a better version"
    people = f"about {report['more_people']} more labelled people" if report["more_people"] else "more labelled people"
    if report["cohort"]["outside"]:
        return f"add {people} to that cohort"
    how = f"from `tenuto shadow {report['model']}` or" if report["champion"] else "to train on or for"
    return f"get {people} {how} `tenuto gate {report['model']} --data PATH`"
