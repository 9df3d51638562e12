"""The scheduler's part of `/metrics`."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import Connection

from tenuto_core.ledger.retrainings import count_runs, unfinished_run
from tenuto_services.scheduler.state import retraining_state

BY_MODEL = (
    ("tenuto_new_labels", "new_labels", "Labelled answers that can be trained on, and have yet to be."),
    ("tenuto_labels_not_retained", "not_retained", "Labelled answers whose input was not retained."),
)


def retraining_metrics(connection: Connection) -> Iterator[Metric]:
    state, running = retraining_state(connection), bool(unfinished_run(connection))
    runs = CounterMetricFamily("tenuto_retrainings", "Retraining runs that have ended.", labels=["outcome"])
    for outcome, count in count_runs(connection).items():
        runs.add_metric([outcome], count)
    yield runs
    yield GaugeMetricFamily("tenuto_retraining_failed", "1 while the latest run failed.", int(state["failed"]))
    yield GaugeMetricFamily("tenuto_retraining_running", "1 while a run is under way.", int(running))
    for name, key, meaning in BY_MODEL:
        gauge = GaugeMetricFamily(name, meaning, labels=["model"])
        for model, counts in state["models"].items():
            gauge.add_metric([model], counts[key])
        yield gauge
