"""The monitor's findings, for Prometheus. With nothing to rest on, a figure is absent: it must not read as healthy."""

from collections.abc import Iterable, Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import Connection

from tenuto_services.monitor.health import Health, Predicted, State, lag, live_health

Sample = tuple[str, Iterable[object], float]  # a metric, the values of its labels after `model`, and its value
GROUP = "version attribute value"
# Each metric's labels after `model`, and its meaning.
METRICS = {
    "model_version": ("", "The version being served."),
    "alarm": ("kind", "1 while an alarm stands that nobody has acknowledged."),
    "monitor_state": ("kind state", "1 for the state that it is in."),
    "alarm_began_timestamp_seconds": ("version kind signal direction acknowledged", "When each alarm's shift began."),
    "alarm_evidence_ratio": ("version kind signal direction", "How near each test is to its alarm, at 1."),
    "drift_score": ("version signal", "Shift of recent answers from the reference, in deviations."),
    "drift_answers": ("version", "Answers behind the drift score."),
    "labelled_answers": (GROUP, "Answers behind the figures of calibration."),
    "interval_coverage_ratio": (f"{GROUP} level", "Share of labels inside the answer's interval."),
    "pit_ratio": (f"{GROUP} up_to", "Share of labels in each tenth of the answer's distribution."),
    "crps_points": (GROUP, "Ranked probability score."),
    "mae_points": (GROUP, "Mean absolute error of the median."),
    "brier_score": (GROUP, "Mean squared error of the probability."),
    "calibration_error_ratio": (GROUP, "Mean gap between the probability and the share that is positive."),
    "sensitivity_ratio": (GROUP, "Share of positive labels that were flagged."),
    "specificity_ratio": (GROUP, "Share of negative labels that were not flagged."),
    "monitored_answers_total": ("version prediction", "Answers that the monitor has read."),
    "labels_returned_total": ("version prediction", "Those of them that have a label."),
    "labels_depend_on_prediction": ("version", "1 if positive and negative answers get labels at different rates."),
    "label_delay_seconds": ("version share", "From an interview to its label, for this share of labels."),
}
FIGURES = {
    "coverage": "interval_coverage_ratio",
    "crps": "crps_points",
    "mae": "mae_points",
    "brier": "brier_score",
}  # the others are ratios


def monitor_metrics(connection: Connection) -> Iterator[Metric]:
    families = {
        name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
            f"tenuto_{name}", meaning, labels=["model", *labels.split()]
        )
        for name, (labels, meaning) in METRICS.items()
    }
    for model, health in live_health(connection).items():
        for name, values, value in (*_alarms(health), *_figures(health)):
            families[name].add_metric([model, *map(str, values)], value)
    yield from families.values()
    yield GaugeMetricFamily(
        "tenuto_monitor_lag_seconds", "Age of the oldest answer or label yet to be read.", lag(connection)
    )


def _alarms(health: Health) -> Iterator[Sample]:
    for kind, findings in health.kinds.items():
        yield "alarm", [kind], findings.state == "alarm"
        yield from (("monitor_state", [kind, state], findings.state == state) for state in get_args(State))
        for test, evidence in findings.evidence.items():
            yield "alarm_evidence_ratio", [health.version, kind, *test.split()], evidence
    for alarm in health.alarms:
        which = [health.version, alarm.kind, alarm.signal, alarm.direction, str(alarm.acknowledged).lower()]
        yield "alarm_began_timestamp_seconds", which, alarm.began


def _figures(health: Health) -> Iterator[Sample]:
    version, returns = health.version, health.returns
    yield "model_version", [], version
    yield "drift_answers", [version], health.drift.count
    yield from (("drift_score", [version, signal], score) for signal, score in health.scores.items())
    if not health.groups:
        yield "labelled_answers", [version, "", ""], 0
    for group in health.groups:
        yield "labelled_answers", (who := [version, group.attribute, group.value]), group.labels
        for figure, value in group.figures.items():
            name, *level = figure.split()
            yield FIGURES.get(name, f"{name}_ratio"), [*who, *level], value
    yield "labels_depend_on_prediction", [version], returns.depends_on_prediction
    for kind in get_args(Predicted):
        yield "monitored_answers_total", [version, kind], returns.answers.get(kind, 0)
        yield "labels_returned_total", [version, kind], returns.labelled.get(kind, 0)
    yield from (("label_delay_seconds", [version, share], seconds) for share, seconds in returns.delay.items())
