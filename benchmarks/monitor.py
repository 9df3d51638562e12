"""A scrape, a pass of the monitor, a file of labels and the console's pages, as the ledger grows.

    PYTHONPATH=tests python benchmarks/monitor.py --answers 10000 1000000

Answers are made up, and half are of each model. One in ten has a label, and they fall in 40 subgroups.
Requests go to the API in this process, with MLflow down.
"""

import argparse
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastapi.testclient import TestClient

from hosted import host
from tenuto_core.ledger.labels import Label, add_labels
from tenuto_core.ledger.tables import inbox, predictions
from tenuto_core.prediction import MODELS
from tenuto_core.versioning import create_workspace
from tenuto_services.labelling import label_from_file
from tenuto_services.scheduler.state import count_labels
from watched import SCALE, START, Clinic, calibrated

BATCH = 10_000
WEEK = 50
PAGES = ("review", "review?reason=sample", "review?open=false", "reviews.csv", "monitoring", "models", "try")


def grow(clinic: Clinic, first: int) -> None:
    """As serving would, in one transaction."""
    forecasts = {model: clinic.prediction(model).answer(model, 1) for model in MODELS}
    rows = [
        {"id": str(uuid.uuid4()), "at": time.time(), "model": (model := MODELS[i % 2]), "version": 1}
        | {"status": "scored", "answer": forecasts[model], "withheld": {}, "signals": clinic.signals(model)}
        | {"person": f"p{i // 2}", "interviewed_at": START, "monitored": True}
        | {"attributes": {f"a{k}": str(clinic.random.integers(10)) for k in range(4)}}
        for i in range(first, first + BATCH)
    ]
    with clinic.ledger.begin() as connection:
        connection.execute(predictions.insert(), rows)
        connection.execute(inbox.insert(), [{"prediction_id": r["id"], "at": r["at"], "labelled": False} for r in rows])
        add_labels(connection, [Label(7, 0, None, row["person"], START, SCALE.name) for row in rows[::20]])


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def fetch(client: TestClient, page: str) -> None:
    client.get(f"/console/{page}", follow_redirects=False).raise_for_status()


def measure(clinic: Clinic, client: TestClient, size: int, added: int, folder: Path) -> str:
    backlog = added / timed(clinic.health)
    count_labels(clinic.workspace, clinic.ledger)
    scrapes = [timed(lambda: client.get("/metrics").raise_for_status()) for _ in range(21)]
    case = client.get("/v1/cases").json()["cases"][0]["prediction_id"]
    pages = [timed(partial(fetch, client, page)) for page in (*PAGES, f"review/{case}")]
    passes = []
    for _ in range(5):
        clinic.traffic(WEEK, truth=calibrated)
        passes.append(timed(clinic.health))
    rows = (f"p{size // 2 - i - 1},2026-01-02,8" for i in range(1000))
    (path := folder / "labels.csv").write_text("\n".join(["person,measured_at,score", *rows]))
    times = statistics.median(scrapes), max(scrapes), max(pages), statistics.median(passes)
    figures = " | ".join(f"{1000 * t:.0f} ms" for t in (*times, timed(lambda: label_from_file(clinic.workspace, path))))
    return f"| {size:,} | {figures} | {backlog:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, nargs="+", default=[10_000, 1_000_000], help=f"multiples of {BATCH}")
    sizes = parser.parse_args().answers
    print("| Answers | Scrape, median | Slowest | Slowest page | Pass, 50 new | 1,000 labels | Backlog, a second |")
    with tempfile.TemporaryDirectory() as folder:
        clinic = Clinic(create_workspace(Path(folder, "clinic")))
        client = host(clinic.workspace)
        client.post("/console/sign-in", data={"key": client.headers["Authorization"].split()[1]})
        for before, size in zip([0, *sizes], sizes, strict=False):
            for first in range(before, size, BATCH):
                grow(clinic, first)
            print(measure(clinic, client, size, size - before, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
