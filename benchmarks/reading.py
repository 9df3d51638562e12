"""COVAREP files to the acoustic tensor, against `pandas.read_csv` and a loop, and at ten times the size.

    python benchmarks/reading.py FOLDER {ratio,scale,ingest}

FOLDER holds PriMock57's transcripts, which lend the synthetic corpus its words.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from corpus import write_corpus

from tenuto_core.arrays import FloatArray
from tenuto_features.corpus.readers import read_interviews
from tenuto_features.corpus.reading import Reading
from tenuto_features.formats.files import File
from tenuto_features.formats.frames import FRAME_RATE, VOICED_ONLY
from tenuto_features.formats.transcripts import read_transcript

DAIC_INTERVIEWS = 189
ROUNDS = 5
READ_ALL = """
import sys, pathlib
from tenuto_features.corpus.readers import Reading, read_interviews
tensor = [interview.acoustics.rows for interview in read_interviews(pathlib.Path(sys.argv[1]), Reading())]
"""


def with_pandas(corpus: Path) -> list[FloatArray]:
    tensors = []
    for folder in sorted(corpus.glob("*_P")):
        turns = pd.read_csv(next(folder.glob("*_TRANSCRIPT.csv")), sep="\t").query("speaker == 'Participant'")
        frames = pd.read_csv(next(folder.glob("*_COVAREP.csv")), header=None).to_numpy(copy=True)
        frames[~frames.any(axis=1)] = np.nan
        frames[np.ix_(frames[:, 1] == 0, VOICED_ONLY)] = np.nan
        frames[np.isinf(frames)] = np.nan
        spans = np.searchsorted(np.arange(len(frames)) / FRAME_RATE, turns[["start_time", "stop_time"]])
        tensors.append(np.array([np.r_[np.nanmean(frames[a:b], 0), np.nanstd(frames[a:b], 0)] for a, b in spans]))
    return tensors


def with_tenuto(corpus: Path) -> list[FloatArray]:
    return [interview.acoustics.rows[:, :-2] for interview in read_interviews(corpus, Reading())]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def run(*arguments: object, cwd: Path | None = None) -> tuple[float, float]:
    """Python's wall time in seconds, and the peak memory of its largest process in GB."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, cwd=cwd)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def ratio(scratch: Path, words: list[str]) -> None:
    print("| Interviews | Minutes each | pandas | Tenuto | Ratio |\n|---|---|---|---|---|")
    for interviews, minutes in (1, 16), (40, 16), (40, 4), (10, 60):
        write_corpus(corpus := scratch / f"{interviews}-{minutes}", interviews, minutes, words)
        for theirs, ours in zip(with_pandas(corpus), with_tenuto(corpus), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
        rounds = [(seconds(with_pandas, corpus), seconds(with_tenuto, corpus)) for _ in range(ROUNDS)]
        plain, tenuto = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {interviews} | {minutes} | {plain:.2f} s | {tenuto:.2f} s | {plain / tenuto:.1f}x |", flush=True)


def scale(scratch: Path, words: list[str]) -> None:
    for interviews in DAIC_INTERVIEWS, 10 * DAIC_INTERVIEWS:
        write_corpus(corpus := scratch / f"read-{interviews}", interviews, 16, words)
        print(interviews, "interviews, read: {:.1f} s, {:.2f} GB".format(*run("-c", READ_ALL, corpus)), flush=True)
        write_corpus(corpus := scratch / f"short-{interviews}", interviews, 1.6, words)
        taken = to_versioned_tensor(corpus, scratch / f"workspace-{interviews}")
        print(interviews, "short interviews, ingested and aligned: {:.1f} s, {:.2f} GB".format(*taken), flush=True)


def ingest(scratch: Path, words: list[str]) -> None:
    write_corpus(corpus := scratch / "corpus", DAIC_INTERVIEWS, 16, words)
    print(f"pandas alone: {seconds(with_pandas, corpus):.1f} s")
    print("ingested and aligned: {:.1f} s, {:.2f} GB".format(*to_versioned_tensor(corpus, scratch / "workspace")))


def to_versioned_tensor(corpus: Path, workspace: Path) -> tuple[float, float]:
    run("-m", "tenuto", "init", workspace)
    steps = [
        run("-m", "tenuto", "ingest", corpus, cwd=workspace),
        run("-m", "dvc", "repro", "acoustics", cwd=workspace),
    ]
    return sum(taken for taken, _ in steps), max(memory for _, memory in steps)


def main() -> None:
    parts = {part.__name__: part for part in (ratio, scale, ingest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    said = (u.text for path in sorted(arguments.folder.glob("*.csv")) for u in read_transcript(File.at(path)))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        parts[arguments.part](Path(scratch), re.findall(r"[a-z']+", " ".join(said).lower()))


if __name__ == "__main__":
    main()
