"""What one interview costs in CPU, ledger and storage, and how many answers a ledger on PostgreSQL can take.

    PYTHONPATH=tests python benchmarks/sizing.py FOLDER

FOLDER holds PriMock57's transcripts. It starts PostgreSQL and S3 on loopback, and runs the API and two small models,
with the default encoder, in this process. Each interview goes to both models, and is retained.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sqlalchemy import Engine, text

from hosted import host, release, train_on_words
from planted import CHANNELS, train_risk, voice, voice_examples
from servers import S3, PostgreSQL
from serving import interviews
from tenuto_core.addresses import RETAINED, Addresses
from tenuto_core.ledger.traffic import Context, add_answer
from tenuto_core.storage import stored
from tenuto_core.versioning import create_workspace
from tenuto_core.workspace import Workspace
from tenuto_features.text.source import resolve
from tenuto_services.monitor.reading import catch_up
from tenuto_serving.bodies import RiskBody, SeverityBody
from tenuto_training.scoring import load_scorer

UTTERANCES = 164
COMMITS = 2_000


def size(ledger: Engine) -> int:
    with ledger.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM FULL"))
        return connection.scalar(text("SELECT pg_database_size(current_database())"))


def measure(workspace: Workspace, said: list[list[str]]) -> None:
    bundles = train_on_words(resolve(workspace.settings.encoder)), train_risk(voice_examples())
    for bundle in bundles:
        release(workspace, bundle, 1)
    api, random = host(workspace), np.random.default_rng(0)
    bodies = [
        {
            "severity": {"utterances": [{"text": each} for each in texts]},
            "risk": {"acoustics": {"channels": CHANNELS, "rows": voice(random, True, UTTERANCES).tolist()}},
        }
        for texts in said
    ]
    for model in bodies[0]:
        api.post(f"/v1/{model}", json=bodies[0][model]).raise_for_status()
        started = time.process_time()
        for body in bodies[1:]:
            api.post(f"/v1/{model}", json=body[model] | {"retain": True}).raise_for_status()
        print(f"{model}: {(time.process_time() - started) / (len(bodies) - 1):.3f} core-seconds a request")
    inputs = stored(workspace, RETAINED)
    kept = sum(len((inputs / name).read_bytes()) for name in inputs.written())
    print(f"retained: {kept / (len(bodies) - 1) / 1000:.0f} kB an interview")

    ledger, asked = api.backend.ledger, (SeverityBody(**bodies[0]["severity"]), RiskBody(**bodies[0]["risk"]))
    answers = [(b.model, load_scorer(b).predict(body.interview())) for b, body in zip(bundles, asked, strict=True)]

    def commit(number: int) -> None:
        with ledger.begin() as connection:
            model, prediction = answers[number % 2]
            add_answer(connection, model, 1, prediction, Context(f"person-{number // 2}"))

    catch_up(workspace, ledger)
    before = size(ledger)
    for writers in (1, 8):
        started = time.perf_counter()
        with ThreadPoolExecutor(writers) as threads:
            list(threads.map(commit, range(COMMITS)))
        print(f"ledger: {COMMITS / (time.perf_counter() - started):.0f} answers a second, with {writers} at once")
    started = time.perf_counter()
    catch_up(workspace, ledger)
    print(f"monitor: {2 * COMMITS / (time.perf_counter() - started):.0f} answers a second")
    print(f"ledger: {(size(ledger) - before) / COMMITS / 1000:.1f} kB an interview")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    said = interviews(parser.parse_args().folder, UTTERANCES, most=31)
    with tempfile.TemporaryDirectory() as name, PostgreSQL(Path(name, "db")) as database, S3(Path(name, "s3")) as s3:
        os.environ.update(s3.variables)
        measure(Workspace(create_workspace(Path(name, "clinic")).root, Addresses(s3.prefix(), database.url())), said)


if __name__ == "__main__":
    main()
