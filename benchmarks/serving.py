"""`POST /v1/severity` against a plain Ray Serve deployment, and a live update against a whole interview, in one run.

    python benchmarks/serving.py FOLDER

FOLDER holds PriMock57's transcripts, as CSV files with a `text` column. Both servers get the same interviews, in turn.
At each length no text is in two of them, and neither server keeps anything between such requests.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from tenuto_features.formats.files import File
from tenuto_features.formats.transcripts import read_transcript
from tenuto_services.ports import free_port

WARM_UP = 3  # requests
PAUSE_SECONDS = 0.3  # lets one server's threads stop spinning before the other is timed
CALLERS = 8
ROUNDS = 3
LIVE_AT = 150


def interviews(folder: Path, length: int, most: int) -> list[list[str]]:
    said = (utterance for path in sorted(folder.glob("*.csv")) for utterance in read_transcript(File.at(path)))
    texts = list(dict.fromkeys(utterance.text for utterance in said if utterance.text))
    random.Random(0).shuffle(texts)
    return [texts[start : start + length] for start in range(0, len(texts) - length + 1, length)][:most]


@contextmanager
def server(*arguments: object) -> Iterator[str]:
    """Run Python with these arguments, and give the first line that it prints."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child.stdout.readline() if child.stdout else ""
        finally:
            child.terminate()


def send(client: httpx.Client, texts: list[str], path: str = "/v1/severity") -> None:
    response = client.post(path, json={"utterances": [{"text": text} for text in texts]})
    if '"mean"' not in response.text:
        raise SystemExit(f"{client.base_url} gave no score: {response.text}")


def timed(work: Callable[..., object], *arguments: Any) -> float:
    time.sleep(PAUSE_SECONDS)
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def against_plain(clients: list[httpx.Client], requests: list[list[str]]) -> str:
    """Latency with one caller, and throughput with several."""

    def all_at_once(client: httpx.Client) -> None:
        with ThreadPoolExecutor(CALLERS) as callers:
            list(callers.map(partial(send, client), requests))

    plain, ours = medians([[timed(send, client, texts) for client in clients] for texts in requests][WARM_UP:])
    slow, fast = medians([[len(requests) / timed(all_at_once, client) for client in clients] for _ in range(ROUNDS)])
    latency = f"{plain * 1000:.0f} ms | {ours * 1000:.0f} ms | {plain / ours:.1f}x"
    return f"| {len(requests[0])} | {len(requests)} | {latency} | {slow:.1f} | {fast:.1f} | {fast / slow:.1f}x |"


def live_update(client: httpx.Client, requests: list[list[str]]) -> str:
    """Each live interview is sent an utterance at a time, and its last update is timed."""
    rounds = []
    for texts in requests:
        path = f"/v1/live/{client.post('/v1/live').json()['id']}/utterances"
        for text in texts[:-1]:
            client.post(path, json={"utterances": [{"text": text}]}).raise_for_status()
        rounds.append([timed(send, client, texts), timed(send, client, texts[-1:], path)])
    whole, update = medians(rounds)
    return f"Utterance {LIVE_AT}: whole {whole * 1000:.0f} ms, live {update * 1000:.0f} ms, {whole / update:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--utterances", type=int, nargs="+", default=[164], help="lengths of interview to time")
    parser.add_argument("--demo", type=Path, metavar="DIR", help="an earlier demo, to save training")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        server(
            "-m", "tenuto", "demo", workspace := arguments.demo or Path(scratch, "demo"), "--port", 0, "--json"
        ) as line,
        server(
            Path(__file__).with_name("plain_deployment.py"),
            workspace / "models" / "severity",
            port := free_port(0),
            Path(scratch, "ray.log"),
        ),
    ):
        demo = json.loads(line)
        plain = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120)
        ours = httpx.Client(base_url=demo["api"], headers={"Authorization": f"Bearer {demo['key']}"}, timeout=120)
        print("| Utterances | Requests | Plain | Tenuto | Ratio | Plain, a second | Tenuto, a second | Ratio |")
        print("|---" * 8 + "|")
        for length in arguments.utterances:
            print(against_plain([plain, ours], interviews(arguments.folder, length, most=33)), flush=True)
        print(live_update(ours, interviews(arguments.folder, LIVE_AT, most=11)))


if __name__ == "__main__":
    main()
