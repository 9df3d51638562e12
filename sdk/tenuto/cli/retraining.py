"""`tenuto retrain`, and the scheduler's JSON in words."""

from argparse import Namespace
from collections.abc import Iterator

from tenuto.cli.display import Json, show
from tenuto_core.errors import TenutoError
from tenuto_core.workspace import Workspace

LEFT_OUT = {
    "not_in_sources": "wait for `traffic` to be added to {model}.sources in params.yaml",
    "no_words": "have no words of the participant",
    "other_scale": "are on another scale",
    "other_voice": "have no voice from the corpus's extractor",
    "repeated": "repeat an interview that is stored",
    "erased": "are of people who have been erased",
    "audit": "are excluded, or left out by `tenuto audit`",
}
VERDICTS = {
    "promoted": "version {version} passed the gate, and is now the champion",
    "passed": "version {version} passed the gate: run `tenuto promote {model} --version {version}`",
    "interrupted": "it was interrupted",
}


def retrain(arguments: Namespace) -> None:
    from tenuto_core.ledger import open_ledger
    from tenuto_services.scheduler import cycle
    from tenuto_services.scheduler.state import retraining_state

    workspace = Workspace.open(arguments.workspace)
    run = cycle.retrain(workspace, recalibrate=arguments.recalibrate)
    with open_ledger(workspace).connect() as connection:
        labels = retraining_state(connection)["models"]
    show(arguments, {"outcome": run["outcome"] if run else "nothing", "run": run, "models": labels}, _retrained)
    for step in run["steps"] if run else ():
        if step["outcome"] in ("failed", "interrupted") and "cause" in step:
            raise TenutoError(f"{step['model']}: {step['cause']}")


def retraining_in_words(state: Json) -> str:
    return "\n".join(
        [*(_run(state["last_run"]) if state["last_run"] else ["Retraining has not run."]), *_labels(state)]
    )


def _retrained(result: Json) -> str:
    return "\n".join([*(_run(result["run"]) if result["run"] else ["Nothing is new to train on."]), *_labels(result)])


def _run(run: Json) -> Iterator[str]:
    yield "Retraining run {number}, begun at {at}: {outcome}.".format(**run)
    for step in run["steps"]:
        words = step.get("cause") or VERDICTS.get(step.get("outcome"), "under way").format(**step)
        yield "  {action} {model} ({trigger}): ".format(**step) + f"{words}."
        if step.get("next_look"):
            yield "  It shadows the champion, and is gated again at {next_look} labelled pairs.".format(**step)


def _labels(state: Json) -> Iterator[str]:
    for model, counts in state["models"].items():
        if counts["new_labels"]:
            yield f"{model}: {counts['new_labels']} new labels wait to be trained on."
        if counts["not_retained"]:
            yield (
                f"{model}: {counts['not_retained']} labelled answers cannot be trained on, since their inputs were "
                "not retained: send `retain`, or set serving.retain in params.yaml."
            )
        for cause, count in counts["left_out"].items():
            yield f"{model}: {count} labelled answers {LEFT_OUT[cause].format(model=model)}."
