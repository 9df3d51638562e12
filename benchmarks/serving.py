"""`POST /v1/severity` against a plain Ray Serve deployment, in one run.

    python benchmarks/serving.py FOLDER

FOLDER holds PriMock57's transcripts, as CSV files with a `text` column. Both servers get the same interviews, in turn,
one request at a time. At each length no text is sent twice, so no cache can help.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tenuto_features.formats.files import File
from tenuto_features.formats.transcripts import read_transcript
from tenuto_services.supervisor import free_port

WARM_UP = 3  # requests
PAUSE_SECONDS = 0.3  # lets one server's threads stop spinning before the other is timed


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


def time_requests(clients: dict[str, httpx.Client], requests: list[list[str]]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in clients}
    for texts in requests:
        for name, client in clients.items():
            time.sleep(PAUSE_SECONDS)
            started = time.perf_counter()
            response = client.post("/v1/severity", json={"utterances": [{"text": text} for text in texts]})
            seconds[name].append(time.perf_counter() - started)
            if "mean" not in response.json():
                raise SystemExit(f"{name} gave no score: {response.text}")
    return {name: taken[WARM_UP:] for name, taken in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--utterances", type=int, nargs="+", default=[164], help="lengths of interview to time")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        server("-m", "tenuto", "demo", workspace := Path(scratch, "demo"), "--port", 0, "--json") as line,
        server(
            Path(__file__).with_name("plain_deployment.py"),
            workspace / "models" / "severity",
            port := free_port(0),
            Path(scratch, "ray.log"),
        ),
    ):
        demo = json.loads(line)
        clients = {
            "plain": httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120),
            "tenuto": httpx.Client(
                base_url=demo["api"], headers={"Authorization": f"Bearer {demo['key']}"}, timeout=120
            ),
        }
        print("| Utterances | Requests | Plain, median | Tenuto, median | Ratio |\n|---|---|---|---|---|")
        for length in arguments.utterances:
            seconds = time_requests(clients, interviews(arguments.folder, length, most=33))
            plain, ours = (statistics.median(seconds[name]) * 1000 for name in clients)
            print(f"| {length} | {len(seconds['plain'])} | {plain:.0f} ms | {ours:.0f} ms | {plain / ours:.1f}x |")


if __name__ == "__main__":
    main()
