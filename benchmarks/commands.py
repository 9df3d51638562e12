"""How long the commands take, and how much memory they keep, against their targets.

    python benchmarks/commands.py FOLDER

FOLDER holds PriMock57's transcripts. The workspace is a new demo, and the encoder is already downloaded and converted.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from serving import interviews, server

REQUESTS, WARM_UP = 10_000, 1_000
UTTERANCES = 20
PLAIN = """
import csv, sys
from pathlib import Path
from plain_deployment import Plain

plain = Plain(Path(sys.argv[1]))
for path in sorted(Path(sys.argv[2]).glob("transcripts/*")):
    plain.score([row["text"] for row in csv.DictReader(path.open())])
"""
Row = tuple[str, str, str, bool]


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    started, here = time.perf_counter(), Path(__file__).parent
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *map(str, arguments)], cwd=here, **quiet).pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def under(what: str, value: float, limit: float, unit: str = "s") -> Row:
    return what, f"{value:.3g} {unit}", f"Under {limit:g} {unit}", value < limit


def footprint() -> tuple[float, int]:
    """Of all child processes: GB, with shared pages counted once, and open files."""
    memory = files = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            memory, files = memory + child.memory_full_info().pss, files + child.num_fds()
    return memory / 1e9, files


def serving_rows(root: Path, texts: list[str]) -> Iterator[Row]:
    started = time.perf_counter()
    with server("-m", "tenuto", "demo", root, "--port", 0, "--json") as line:
        yield under("`demo`, to its first answers", time.perf_counter() - started, 180)
    key, started = json.loads(line)["key"], time.perf_counter()
    with server("-m", "tenuto", "-C", root, "up", "--port", 0, "--json") as line:
        yield under("`up`, to ready", time.perf_counter() - started, 25)
        time.sleep(10)
        yield under("`up`, idle", footprint()[0], 3, "GB")
        api, draw = (
            httpx.Client(base_url=json.loads(line)["api"], headers={"Authorization": f"Bearer {key}"}),
            random.Random(0),
        )
        for number in range(WARM_UP + REQUESTS):
            if number == WARM_UP:
                before = footprint()
            api.post("/v1/severity", json={"utterances": [{"text": draw.choice(texts)}]}).raise_for_status()
        (memory, files), what = footprint(), f"{REQUESTS:,} requests, after {WARM_UP:,}"
        grown = f"{before[0]:.2f} to {memory:.2f} GB, and {before[1]} to {files} open files"
        yield what, grown, "Flat, to 5%", memory < 1.05 * before[0] and files < 1.05 * before[1]


def command_rows(root: Path, transcript: Path) -> Iterator[Row]:
    limits = {("--help",): 0.3, ("status",): 1.5, ("models",): 1.5, ("inspect", transcript): 1.5, ("train",): 5}
    for command, limit in limits.items():
        seconds = statistics.median(run("-m", "tenuto", "-C", root, *command)[0] for _ in range(5))
        yield under(f"`{command[0]}`" + ", with nothing changed" * (command[0] == "train"), seconds, limit)


def write_corpus(folder: Path, texts: list[str], count: int) -> Path:
    """Each utterance is the start of one real one and the end of another, so that few are the same."""
    draw = random.Random(count)
    (folder / "transcripts").mkdir(parents=True)
    for number in range(count):
        pairs = ([each.split() for each in draw.sample(texts, 2)] for _ in range(UTTERANCES))
        rows = ([" ".join(a[: len(a) // 2 + 1] + b[len(b) // 2 :])] for a, b in pairs)
        with (folder / "transcripts" / f"{number}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["text"], *rows])
    return folder


def predict_rows(root: Path, texts: list[str]) -> Iterator[Row]:
    small, large = (write_corpus(root.parent / str(count), texts, count) for count in (100, 1_000))
    (_, least), (ours, most) = (run("-m", "tenuto", "-C", root, "predict", "severity", each) for each in (small, large))
    plain, _ = run("-c", PLAIN, root / "models" / "severity", large)
    what = f"`predict`, 1,000 interviews of {UTTERANCES} utterances"
    yield what, f"{ours:.0f} s, and a plain loop {plain:.0f} s: {plain / ours:.1f}x", "3x", plain / ours >= 3
    yield "Its peak memory, for 100 and for 1,000", f"{least:.2f} and {most:.2f} GB", "Flat, to 5%", most < 1.05 * least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    texts = [text for [text] in interviews(folder, 1, most=100_000)]
    print("| What | Measured | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "demo")
        for rows in (
            serving_rows(root, texts),
            command_rows(root, min(folder.glob("*.csv"))),
            predict_rows(root, texts),
        ):
            for what, measured, target, met in rows:
                print(f"| {what} | {measured}{', a miss' * (not met)} | {target} |", flush=True)


if __name__ == "__main__":
    main()
