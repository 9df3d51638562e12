"""Each command's JSON, in words."""

import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate

from tenuto_core.errors import listed

Json = dict[str, Any]


def created(made: Json) -> str:
    return f"Made a {made['scale']} workspace. Next: tenuto -C {shlex.quote(made['workspace'])} ingest PATH"


def ingested(result: Json) -> str:
    lines = ["{interviews} interviews in source {source}: {added} added, {changed} changed.".format(**result)]
    for finding in result["findings"]:
        ids = f" [{listed(finding['ids'])}]" if finding["ids"] else ""
        lines.append("{severity} {code}: {message}".format(**finding) + ids)
    return "\n".join(lines)


def trained(outcomes: list[Json]) -> str:
    lines = []
    for outcome in outcomes:
        if outcome["status"] == "skipped":
            lines.append("{name}: not trained: {reason}".format(**outcome))
            continue
        lines.append("{name}: version {version} is the challenger ({status})".format(**outcome))
        for part in ("out_of_fold", "test"):
            figures = {k.removeprefix(f"{part}_"): v for k, v in outcome["metrics"].items() if k.startswith(part)}
            if figures:
                lines.append(f"  {part}: " + ", ".join(f"{name} {round(v, 3):g}" for name, v in figures.items()))
    return "\n".join(lines)


def versions(found: list[Json]) -> str:
    rows = [(v["name"], v["version"], ", ".join(v["aliases"]), v["run_id"]) for v in found]
    return _table(rows, ["model", "version", "aliases", "run"]) if rows else "No versions yet: run `tenuto train`."


def promoted(move: Json) -> str:
    from tenuto_training.release.evidence import Evidence

    now = "already" if move["version"] == move["previous"] else "now"
    return f"{move['model']} version {move['version']} is {now} the champion: {Evidence(**move['evidence'])}."


def answers(given: list[Json]) -> str:
    return _table([(answer["id"], _answer(answer)) for answer in given], ["id", "answer"])


def keys(found: list[Json]) -> str:
    rows = [(k["name"], " ".join(k["scopes"]), k["created_at"], "revoked" if k["revoked"] else "active") for k in found]
    return _table(rows, ["name", "scopes", "created", "state"]) if rows else "No keys yet: run `tenuto keys create`."


def addresses(where: Json) -> str:
    return "API      {api}\nMetrics  {metrics}\nMLflow   {mlflow}\n\nCtrl-C stops everything.".format(**where)


def demo(shown: Json) -> str:
    request = shlex.quote(json.dumps(shown["request"]))
    return "\n".join(
        [
            "\nBoth models are live. They were trained on a synthetic corpus, and say nothing of real people.\n",
            *(f"{model:9}{_answer(answer)}" for model, answer in shown["answers"].items()),
            f"\nTry it:\n\n  curl {shown['api']}/v1/severity -H 'Authorization: Bearer {shown['key']}' \\",
            f"    -H 'Content-Type: application/json' -d {request}\n",
            f"Key      {shown['key']}",
            addresses(shown),
        ]
    )


def status(state: Json) -> str:
    lines = ["Workspace {workspace}: {interviews} interviews.".format(**state)]
    for service, address in (("serving", "api"), ("registry", "mlflow")):
        where = f" at {state['addresses'][address]}" if state["addresses"] else ""
        lines.append(f"{service} is {state['services'][service]}{where}")
    columns = ["champion", "challenger", "serving"]
    rows = [
        (name, *(model[c] or "-" for c in columns), _health(model["monitoring"]))
        for name, model in state["models"].items()
    ]
    return "\n".join([*lines, "", _table(rows, ["model", *columns, "monitoring"])])


def _answer(answer: Json) -> str:
    if answer["status"] == "abstained":
        return "abstained: " + "; ".join(answer["reasons"])
    if "probability" in answer:
        return f"probability {answer['probability']:.2f}, {'flagged' if answer['flag'] else 'not flagged'}"
    low, high = answer["intervals"]["0.9"]
    return f"score {answer['score']}, 90% interval {low} to {high}, {answer['p_at_cutoff']:.0%} at or above the cutoff"


def _health(figures: Json | None) -> str:
    if not figures or not figures["answers"]:
        return "no scored answers yet"
    signal, shift = max(figures["drift"].items(), key=lambda item: abs(item[1]))
    words = f"largest drift {shift:+.2f} ({signal}) over {figures['answers']} answers"
    if figures["labelled"]:
        words += f"; 90% intervals held {figures['coverage']['0.9']:.0%} of {figures['labelled']} labels"
    return words


def _table(rows: Iterable[Sequence[object]], headers: Sequence[str]) -> str:
    return tabulate(rows, headers, tablefmt="plain", disable_numparse=True)
