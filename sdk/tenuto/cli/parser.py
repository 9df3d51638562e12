"""The command line's grammar."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tenuto_core.prediction import MODELS

SCOPES = ("predict", "label", "review", "admin")
SWEEPS = ("paper-main", "paper-losses", "paper-ablations", "paper-weights", "paper-transcripts", "paper-biomarkers")
SERVICES = ("serving", "registry", "monitor", "scheduler", "transcriber")
STAGES = ("code", "transcripts", "audit", "embeddings", "acoustics", "severity", "risk")


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(prog="tenuto", description="From clinical interviews to monitored endpoints.")
    parser.add_argument("-C", dest="workspace", type=Path, default=Path(), metavar="DIR", help="the workspace")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    demo = _add(commands, "demo", "train and serve both models on a synthetic corpus")
    demo.add_argument("folder", nargs="?", type=Path, default=Path("tenuto-demo"), metavar="DIR")
    demo.add_argument("--port", type=_port, help="default: 8000, or any free one")

    init = _add(commands, "init", "make a workspace")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--scale", type=_scale, help="phq8 (the default), phq9 or LOW:HIGH:CUTOFF")
    init.add_argument("--encoder", metavar="NAME", help="a sentence encoder on Hugging Face, or a folder")

    ingest = _add(commands, "ingest", "add a corpus to DVC and audit it")
    ingest.add_argument("path", type=Path, metavar="PATH")
    ingest.add_argument("--source", metavar="NAME", help="keeps this corpus's ids apart from others'")
    ingest.add_argument("--scale", type=_scale, help="that the source is scored on; default: the workspace's")
    ingest.add_argument("--extractor", metavar="NAME", help="that measured the source's voices")
    ingest.add_argument("--licence", metavar="TEXT", help="the source's terms, shown with its models")
    ingest.add_argument("--no-audio", action="store_true", help="store none of the corpus's recordings")
    _add_speakers(ingest)
    _add_audio(ingest, diarizes=False)

    inspect = _add(commands, "inspect", "show how a transcript or a file of frames is read")
    inspect.add_argument("path", type=Path, metavar="FILE")
    _add_speakers(inspect)

    _add(commands, "audit", "list what is wrong with the stored interviews")
    exclude = _add(commands, "exclude", "leave interviews out of training, or list those that are")
    exclude.add_argument("ids", nargs="*", metavar="ID")
    exclude.add_argument("--source", metavar="NAME", help="where several have the id")
    exclude.add_argument("--undo", action="store_true", help="take them back")

    _add(commands, "train", "run the pipeline and register each model as challenger")
    sweep = _add(commands, "sweep", "run one of the papers' experiments, or your own grid; it resumes if stopped")
    sweep.add_argument("name", metavar="NAME", help=f"{', '.join(SWEEPS)}, or a YAML file")
    sweep.add_argument(
        "--set", type=_setting, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="in every trial"
    )
    sweep.add_argument("--seeds", type=int, nargs="+", metavar="N", help="instead of the sweep's own")
    sweep.add_argument("--cls-encoder", metavar="NAME", help="instead of MentalBERT, which is gated")

    report = _add(commands, "report", "write the latest training's report and model cards as one HTML file")
    report.add_argument("--out", type=Path, metavar="FILE", help="default: reports/report.html")
    report.add_argument(
        "--quote", action="store_true", help="give the case studies' ids, and quote their key utterances"
    )

    _add(commands, "models", "list the registered versions")
    promote = _add_releases(commands)

    predict = _add(commands, "predict", "score files or a corpus, with no server")
    predict.add_argument("model", choices=MODELS)
    predict.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    predict.add_argument("--alias", choices=("champion", "challenger"), default="champion")
    predict.add_argument("--trajectory", action="store_true", help="for severity: the answer after each utterance")
    _add_speakers(predict)
    _add_audio(predict)

    transcribe = _add(commands, "transcribe", "turn recordings into transcripts; its first use installs WhisperX")
    what = transcribe.add_mutually_exclusive_group(required=True)
    what.add_argument("path", nargs="?", type=Path, metavar="PATH", help="a sound file, a folder of them, or a corpus")
    what.add_argument("--install", action="store_true", help="only install WhisperX and fetch its models")
    transcribe.add_argument("--model", metavar="NAME", help="instead of transcriber.model, as in openai/whisper-tiny")
    transcribe.add_argument("--language", metavar="CODE", help="instead of transcriber.language")
    transcribe.add_argument("--out", type=Path, metavar="DIR", help="also write each transcript there, as ID.json")
    _add_speakers(transcribe)
    _add_audio(transcribe)

    keys = commands.add_parser("keys", help="manage API keys").add_subparsers(required=True, metavar="ACTION")
    create = _add(keys, "create", "make a key, and show it once", "keys_create")
    create.add_argument("name", metavar="NAME")
    create.add_argument("--scope", required=True, nargs="+", action="extend", choices=SCOPES)
    _add(keys, "list", "list the keys", "keys_list")
    _add(keys, "revoke", "end a key", "keys_revoke").add_argument("name", metavar="NAME")

    up = _add(commands, "up", "run the services until Ctrl-C")
    up.add_argument("--host", default="127.0.0.1", help="default: loopback only")
    up.add_argument("--port", type=_port, default=8000, help="default: 8000; 0 picks a free one")

    label = _add(commands, "label", "record outcomes from a table, with the columns of /v1/labels")
    label.add_argument("path", type=Path, metavar="FILE")
    label.add_argument("--dates", choices=("dmy", "mdy"), help="how to read one like 01/02/2027")
    _add_monitor(commands)
    retrain = _add(commands, "retrain", "train on the retained interviews that have new labels, then shadow and gate")
    retrain.add_argument("--recalibrate", choices=MODELS, help="instead, only recalibrate this model's champion")
    _add_care(commands)
    _add_cluster(commands)

    _add(commands, "status", "show the services and models")
    _add(commands, "doctor", "say what is wrong with this install and workspace, and how to fix it")
    commands.add_parser("stage", help="run one stage; DVC calls this").add_argument("name", choices=STAGES)

    arguments = parser.parse_args(argv)
    if arguments.command == "promote" and arguments.override != bool((arguments.reason or "").strip()):
        promote.error("--override and --reason TEXT go together, and the reason may not be blank")
    return arguments


def _add(commands: Any, name: str, summary: str, function: str | None = None) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.set_defaults(command=function or name)
    return parser


def _add_releases(commands: Any) -> ArgumentParser:
    """Gives that of `promote`."""
    gate = _add(commands, "gate", "judge the challenger against the champion")
    promote = _add(commands, "promote", "make the challenger the champion, if it passes the gate")
    rollback = _add(commands, "rollback", "return to the previous champion")
    shadow = _add(commands, "shadow", "have the challenger score live traffic, as evidence for the gate")
    history = _add(commands, "history", "list every move of the champion")
    _add(commands, "lineage", "show where an answer came from").add_argument("prediction_id", metavar="PREDICTION_ID")
    for parser in (gate, promote, rollback, shadow, history):
        parser.add_argument("model", choices=MODELS)
    on_or_off = shadow.add_mutually_exclusive_group()
    for options in (gate, promote, on_or_off):
        options.add_argument("--version", type=int, metavar="N", help="instead of the challenger")
    on_or_off.add_argument("--off", action="store_true", help="stop; its pairs are kept")
    promote.add_argument("--override", action="store_true", help="without the gate")
    for parser in (promote, rollback):
        parser.add_argument("--reason", metavar="TEXT", help="why; it goes into the ledger")
    gate.add_argument("--data", type=Path, metavar="PATH", help="on this labelled corpus alone, which is not stored")
    _add_speakers(gate)
    _add_audio(gate, diarizes=False)
    return promote


def _add_monitor(commands: Any) -> None:
    actions = commands.add_parser("monitor", help="deal with alarms").add_subparsers(required=True, metavar="ACTION")
    ack = _add(actions, "ack", "silence a model's alarms for as long as their shift lasts", "monitor_ack")
    rebaseline = _add(actions, "rebaseline", "measure drift from today's traffic instead", "monitor_rebaseline")
    history = _add(actions, "history", "list each ack and rebaseline", "monitor_history")
    for parser in (ack, rebaseline, history):
        parser.add_argument("model", choices=MODELS)
    for parser in (ack, rebaseline):
        parser.add_argument("--reason", metavar="TEXT", help="why; it goes into the ledger")


def _add_care(commands: Any) -> None:
    erase = _add(commands, "erase", "remove a person from the ledger, the corpus and every version of it")
    who = erase.add_mutually_exclusive_group(required=True)
    who.add_argument("person", nargs="?", metavar="PERSON", help="or the id of an interview or answer with no person")
    who.add_argument("--listed", action="store_true", help="from this clone, everyone who was erased in another")
    erase.add_argument("--yes", action="store_true", help="without asking")
    erase.add_argument(
        "--source", action="append", default=[], metavar="NAME", help="only this one; `traffic` includes the ledger"
    )
    backup = _add(commands, "backup", "write the workspace to one file, even while it serves")
    restore = _add(commands, "restore", "make a workspace from a backup, without anyone erased since")
    for parser in (backup, restore):
        parser.add_argument("path", type=Path, metavar="FILE")
    restore.add_argument("folder", type=Path, metavar="DIR", help="new or empty")
    restore.add_argument(
        "--erased", type=Path, action="append", default=[], metavar="LIST", help="a copy of .tenuto/erased.txt"
    )


def _add_cluster(commands: Any) -> None:
    move = _add(commands, "move", "move the workspace's stores, with their history, to the servers in the environment")
    move.add_argument("--lost", action="append", default=[], choices=("storage", "mlflow"), help="use a new, empty one")
    service = _add(commands, "service", "run one service alone, with /healthz and /readyz")
    service.add_argument("name", choices=SERVICES)
    service.add_argument(
        "--port", type=_port, help="default: 8000 for serving, 8001 for the others; 0 picks a free one"
    )
    config = _add(commands, "serve-config", "print the endpoints' config for `serve deploy`", "serve_config")
    config.add_argument("--port", type=_port, default=8000, help="default: 8000")
    config.add_argument(
        "--gpus", type=_share, metavar="SHARE", help="of a card, for each severity replica; default: some"
    )
    for parser in (service, config):
        parser.add_argument("--host", default="127.0.0.1", help="default: loopback only")


def _add_speakers(parser: ArgumentParser) -> None:
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--participant", metavar="NAME", help="the participant's speaker name")
    who.add_argument("--interviewer", metavar="NAME", nargs="+", action="extend", default=[], help="everyone else's")


def _add_audio(parser: ArgumentParser, diarizes: bool = True) -> None:
    whose = parser.add_argument_group("whose speech a recording holds")
    whose.add_argument("--channel", choices=("left", "right"), type=str.lower, help="the participant's, in stereo")
    whose.add_argument("--single-speaker", action="store_true", help="no one but the participant is heard")
    whose.add_argument("--turns", type=Path, metavar="FILE", help="who speaks when: RTTM, or a timed transcript")
    if diarizes:
        whose.add_argument("--diarize", action="store_true", help="ask pyannote, whose weights need HF_TOKEN")


def _setting(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not key or not value:
        raise ArgumentTypeError("give KEY=VALUE, as in epochs=10")
    return key, value


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def _share(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise ArgumentTypeError("a share is a number from 0 to 1")
    return float(text)


def _scale(text: str) -> object:
    from tenuto_core.scale import Scale

    try:
        return Scale.parse(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
