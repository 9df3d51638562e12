"""`/metrics`. Every figure comes from the ledger, so none is lost when a replica restarts."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, Engine

from tenuto_core.ledger.counts import last_beat, totals
from tenuto_core.ledger.jobs import UNFINISHED, count_jobs, oldest_unfinished
from tenuto_core.ledger.live import count_live
from tenuto_core.ledger.releases import UNGATED, Action, moves, standing
from tenuto_core.ledger.tables import requests
from tenuto_core.ledger.traffic import BUCKETS_MS
from tenuto_core.prediction import MODELS
from tenuto_services.monitor.metrics import monitor_metrics
from tenuto_services.scheduler.metrics import retraining_metrics

VERSION = ["model", "version"]


def metrics_routes(ledger: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        return Response(generate_latest(LedgerCollector(ledger)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


@dataclass(frozen=True)
class LedgerCollector(Collector):
    ledger: Engine

    def collect(self) -> list[Metric]:
        with self.ledger.connect() as connection:
            parts = (_requests, _answers, _recordings, _releases, _heartbeats, monitor_metrics, retraining_metrics)
            return [metric for part in parts for metric in part(connection)]


def _requests(connection: Connection) -> Iterator[Metric]:
    totals, by_route = Counter[tuple[str, str]](), defaultdict(list)
    for row in connection.execute(requests.select()):
        totals[row.route, str(row.code)] += row.total
        if row.code == 200:  # quick refusals would flatter the latency
            by_route[row.route].append(row)

    counter = CounterMetricFamily("tenuto_requests", "HTTP requests to keyed routes.", labels=["route", "code"])
    for key, total in totals.items():
        counter.add_metric(key, total)
    latency = HistogramMetricFamily("tenuto_request_duration_seconds", "Time to a 200 answer.", labels=["route"])
    for route, rows in by_route.items():
        buckets = [(str(ms / 1000), sum(row.total for row in rows if row.bucket <= ms)) for ms in BUCKETS_MS]
        latency.add_metric([route], [*buckets, ("+Inf", totals[route, "200"])], sum(row.seconds for row in rows))
    yield from (counter, latency)


def _answers(connection: Connection) -> Iterator[Metric]:
    answers = CounterMetricFamily("tenuto_predictions", "Answers, scored or abstained.", labels=VERSION)
    abstentions = CounterMetricFamily("tenuto_abstentions", "Answers that gave no numbers.", labels=VERSION)
    given = totals(connection, "answer")
    for model, version in sorted({key[:2] for key in given}):
        scored, abstained = (given.get((model, version, status), 0) for status in ("scored", "abstained"))
        answers.add_metric([model, str(version)], scored + abstained)
        abstentions.add_metric([model, str(version)], abstained)
    yield from (answers, abstentions)
    received = sum(totals(connection, "label").values())
    yield CounterMetricFamily("tenuto_labels", "Labels received, with repeats and corrections.", received)
    yield GaugeMetricFamily("tenuto_live_interviews", "Interviews in progress.", count_live(connection))


def _recordings(connection: Connection) -> Iterator[Metric]:
    unfinished = GaugeMetricFamily("tenuto_recordings_unfinished", "Recording jobs under way.", labels=["state"])
    ended = CounterMetricFamily("tenuto_recordings", "Recording jobs that have ended.", labels=["state"])
    for state, count in count_jobs(connection).items():
        (unfinished if state in UNFINISHED else ended).add_metric([state], count)
    age = time.time() - since if (since := oldest_unfinished(connection)) else 0
    yield from (unfinished, ended)
    yield GaugeMetricFamily("tenuto_recording_wait_seconds", "Age of the oldest unfinished recording job.", age)


def _releases(connection: Connection) -> Iterator[Metric]:
    moved = CounterMetricFamily("tenuto_releases", "Moves of the champion alias.", labels=["model", "action"])
    champion = GaugeMetricFamily("tenuto_champion_version", "The version that is meant to serve.", labels=["model"])
    skipped = GaugeMetricFamily(
        "tenuto_champion_skipped_gate", "1 if it came by an override or a move in MLflow.", labels=["model"]
    )
    for model in MODELS:
        history = moves(connection, model)
        for action in get_args(Action):
            moved.add_metric([model, action], sum(move.action == action for move in history))
        if (kept := standing(history)) and kept[-1].version:
            champion.add_metric([model], kept[-1].version)
            skipped.add_metric([model], int(kept[-1].action in UNGATED))
    shadowed = CounterMetricFamily("tenuto_shadow_answers", "A challenger's answers.", labels=[*VERSION, "status"])
    for which, count in totals(connection, "shadow").items():
        shadowed.add_metric(list(map(str, which)), count)
    yield from (moved, champion, skipped, shadowed)


def _heartbeats(connection: Connection) -> Iterator[Metric]:
    beats = GaugeMetricFamily("tenuto_heartbeat_timestamp_seconds", "When it last worked, or 0.", labels=["service"])
    for service in ("monitor", "scheduler"):
        beats.add_metric([service], last_beat(connection, service))
    yield beats
