"""Each command's JSON, in words."""

import json
import re
import shlex
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from textwrap import indent
from typing import Any

from tabulate import tabulate

from tenuto_core.errors import listed

Json = dict[str, Any]
FINDINGS_SHOWN = 10  # of each code
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def show(arguments: Namespace, value: Any, in_words: Callable[[Any], str]) -> None:
    print(json.dumps(value) if arguments.json else printable(in_words(value)), file=arguments.stdout, flush=True)


def printable(text: str) -> str:
    """A transcript or an id must not be able to steer the terminal."""
    return CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def created(made: Json) -> str:
    return f"Made a {made['scale']} workspace. Next: tenuto -C {shlex.quote(made['workspace'])} ingest PATH"


def ingested(result: Json) -> str:
    summary = "{interviews} interviews in source {source}: {added} added, {changed} changed.".format(**result)
    kept = " Its other {kept} stay as they were.".format(**result) if result["kept"] else ""
    kept += " The audio of {with_audio} is stored too.".format(**result) if result["with_audio"] else ""
    return "\n".join([summary + kept, *_findings(result["findings"])])


def audited(result: Json) -> str:
    lines = []
    for name, source in result["sources"].items():
        lines.append(f"Source {name}, on {source['scale']}:")
        lines += _findings([finding for finding in result["findings"] if finding["source"] == name]) or ["no findings"]
    return "\n".join(lines) or "Nothing to audit: add a corpus with `tenuto ingest PATH`."


def excluded(found: list[Json]) -> str:
    return table([(e["source"], e["id"]) for e in found], ["source", "excluded"]) if found else "None is excluded."


def inspected(result: Json) -> str:
    if "frames" in result:
        channels = table([(c["name"], c["valid"], c["mean"]) for c in result["channels"]], ["channel", "valid", "mean"])
        return "{frames} frames, from {start:g} to {end:g} s.\n\n".format(**result) + channels
    if result["participant"]:
        who = f"The participant is {result['participant']}."
    elif result["speakers"]:
        who = f"Say which of {listed(result['speakers'])} is the participant, with --participant NAME."
    else:
        who = "No speaker is named, so every utterance counts as the participant's."
    known = [f"Known error: {correction}." for correction in result["corrections"]]
    return "\n".join([_utterances(result["utterances"]), "", *known, who])


def transcribed(transcripts: list[Json]) -> str:
    parts = ["\n".join([t["id"], _utterances(t["utterances"]), *t["warnings"]]) for t in transcripts]
    return "\n\n".join(parts)


def trained(outcomes: list[Json]) -> str:
    lines = []
    for outcome in outcomes:
        if outcome["status"] == "skipped":
            lines.append("{name}: not trained: {reason}".format(**outcome))
            continue
        lines.append("{name}: version {version} is the challenger ({status})".format(**outcome))
        parts, figures = {}, defaultdict[str, Json](dict)
        for name, value in outcome["metrics"].items():
            part, figure = re.findall(r"^((?:.*/)?(?:out_of_fold|test))_(.*)", name)[0]
            parts[part] = figures[figure][part] = f"{round(value, 3):g}"
        rows = [(figure, *(each.get(part, "") for part in parts)) for figure, each in figures.items()]
        lines.append(indent(table(rows, ["", *parts]), "  "))
    return "\n".join(lines)


def swept(result: Json) -> str:
    from tenuto_training.paper.tables import sweep_tables

    return _titled(sweep_tables(result))


def studied(result: Json) -> str:
    from tenuto_training.study.tables import study_tables, verdict

    return f"{_titled(study_tables(result))}\n\n{verdict(result)}"


def reported(written: Json) -> str:
    hints = [f"It lacks the figures of `tenuto sweep {name}`: run that, and report again." for name in written["lacks"]]
    return "\n".join([f"Wrote {written['path']}.", *hints])


def versions(found: list[Json]) -> str:
    notes = {True: "trained on someone since erased", False: ""}
    rows = [
        (v["name"], v["version"], ", ".join(v["aliases"]), v["run_id"], notes[v["trained_on_erased"]]) for v in found
    ]
    headers = ["model", "version", "aliases", "run", ""]
    return table(rows, headers) if rows else "No versions yet: run `tenuto train`."


def answers(given: list[Json]) -> str:
    return table(
        [(answer["id"], "; ".join([_answer(answer), *answer.get("warnings", ())])) for answer in given],
        ["id", "answer"],
    )


def keys(found: list[Json]) -> str:
    rows = [(k["name"], " ".join(k["scopes"]), k["created_at"], "revoked" if k["revoked"] else "active") for k in found]
    return table(rows, ["name", "scopes", "created", "state"]) if rows else "No keys yet: run `tenuto keys create`."


def addresses(where: Json) -> str:
    lines = "Console  {console}\nAPI      {api}\nMetrics  {metrics}\nMLflow   {mlflow}\n\nCtrl-C stops everything."
    return lines.format(**where)


def demo(shown: Json) -> str:
    request = shlex.quote(json.dumps(shown["request"]))
    return "\n".join(
        [
            "\nBoth models are live. They were trained on a synthetic corpus, and say nothing of real people.\n",
            *(f"{model:9}{_answer(answer)}" for model, answer in shown["answers"].items()),
            f"\nTry it:\n\n  curl {shown['api']}/v1/severity -H 'Authorization: Bearer {shown['key']}' \\",
            f"    -H 'Content-Type: application/json' -d {request}\n",
            "Or open the console, and sign in with the key.\n",
            f"Key      {shown['key']}",
            addresses(shown),
        ]
    )


def _utterances(said: list[Json]) -> str:
    rows = [
        (*("" if u[time] is None else f"{u[time]:.2f}" for time in ("start", "end")), u["speaker"] or "", u["text"])
        for u in said
    ]
    return table(rows, ["start", "end", "speaker", "text"])


def _findings(findings: list[Json]) -> list[str]:
    lines, counts = [], Counter[str]()
    for finding in findings:
        counts[finding["code"]] += 1
        if counts[finding["code"]] <= FINDINGS_SHOWN:
            ids = f" [{listed(finding['ids'])}]" if finding["ids"] else ""
            lines.append("{severity} {code}: {message}".format(**finding) + ids)
    more = {code: count - FINDINGS_SHOWN for code, count in counts.items() if count > FINDINGS_SHOWN}
    return lines + [f"{count} more of {code}: --json lists them all" for code, count in more.items()]


def _answer(answer: Json) -> str:
    if answer["status"] == "abstained":
        return "abstained: " + "; ".join(answer["reasons"])
    if "probability" in answer:
        return f"probability {answer['probability']:.2f}, {'flagged' if answer['flag'] else 'not flagged'}"
    low, high = answer["intervals"]["0.9"]
    words = f"score {answer['score']}, 90% interval {low} to {high}, {answer['p_at_cutoff']:.0%} at or above the cutoff"
    if "trajectory" not in answer:
        return words
    moves = ", ".join(f"{key['index']} ({key['shift']:+.1f})" for key in answer["key_utterances"])
    return f"{words}; settled at utterance {answer['settled_at']}; moved most by {moves}"


def _titled(tables: Iterable[Any]) -> str:
    return "\n\n".join("\n".join([t.title, table(t.rows, t.headers), *t.notes]) for t in tables)


def table(rows: Iterable[Sequence[object]], headers: Sequence[str]) -> str:
    return tabulate(rows, headers, tablefmt="plain", disable_numparse=True)
