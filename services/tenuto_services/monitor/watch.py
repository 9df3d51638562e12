"""The monitor's state for one version, as the ledger keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from tenuto_core.ledger.counts import put
from tenuto_core.ledger.tables import served, watches
from tenuto_core.reference import Reference
from tenuto_core.settings import MonitorSettings
from tenuto_services.monitor.budget import Budget
from tenuto_services.monitor.calibration import Acknowledged, Group, Judged, by_week, groups, independent, run_tests
from tenuto_services.monitor.cusum import Cusum, Kind, alarms_of
from tenuto_services.monitor.drift import FEWEST_PEOPLE, SCORED_OVER, Drift
from tenuto_services.monitor.health import HEALTH, Findings, Health, Returns
from tenuto_services.monitor.weeks import Weeks

RECENT_SECONDS = 90 * 86_400
DELAYS = (0.5, 0.9)


@dataclass
class Calibration:
    """As of the last change to a label."""

    tests: dict[str, Cusum] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    times: list[float] = field(default_factory=list)  # of the latest labelled interviews
    last: int = 0  # the number of the latest label
    weeks: Weeks = field(default_factory=dict)


@dataclass
class Watch:
    model: str
    version: int
    drift: Drift
    calibration: Calibration = field(default_factory=Calibration)
    acknowledged: dict[str, Acknowledged] = field(default_factory=dict)  # of calibration, by test
    returns: Returns = field(default_factory=Returns)

    def judge(self, window: Sequence[Judged], settings: MonitorSettings) -> None:
        """On the latest labelled answers, oldest first."""
        if window:
            tests = run_tests(window, self.acknowledged, budget_of(settings))
            times = sorted(min(each.interviewed_at, each.labelled_at) for each in independent(window))[-SCORED_OVER:]
            last = max(each.label for each in window)
            self.calibration = Calibration(tests, groups(window, settings.min_subgroup), times, last, by_week(window))
            delays = np.quantile([max(each.labelled_at - each.interviewed_at, 0) for each in window], DELAYS)
            self.returns.delay = dict(zip(map(str, DELAYS), delays.tolist(), strict=True))

    def acknowledge(self) -> None:
        for test in self.drift.tests.values():
            test.acknowledge()
        for name, test in self.calibration.tests.items():
            if test.raised:
                test.acknowledge()
                self.acknowledged[name] = Acknowledged(self.calibration.last, test)

    def health(self, settings: MonitorSettings) -> Health:
        def findings(kind: Kind, tests: dict[str, Cusum], count: int, times: list[float]) -> Findings:
            until = times[-settings.min_answers] + RECENT_SECONDS if len(times) >= settings.min_answers else 0
            return Findings(count, until, alarms_of(kind, tests), {name: each.evidence for name, each in tests.items()})

        drift, calibration = self.drift, self.calibration
        times = sorted(min(each.at, each.interviewed_at) for each in drift.recent[-SCORED_OVER:])
        testable = drift.reference and drift.reference.people >= FEWEST_PEOPLE
        labelled = calibration.groups[0].labels if calibration.groups else 0
        return Health(
            self.version,
            findings("drift", drift.tests, len(times), times if testable else []),
            drift.scores(),
            drift.reference is None,
            findings("calibration", calibration.tests, labelled, calibration.times),
            calibration.groups,
            self.returns,
        )


WATCH = TypeAdapter(Watch)


def budget_of(settings: MonitorSettings) -> Budget:
    return Budget(settings.false_alarms, settings.interviews_a_year)


def load_watch(connection: Connection, model: str, version: int) -> Watch:
    """Of a version that has been served."""
    if state := connection.scalar(select(watches.c.state).filter_by(model=model, version=version)):
        return WATCH.validate_python(state)
    reference = connection.scalar(select(served.c.reference).filter_by(model=model, version=version))
    return Watch(model, version, Drift(Reference(**reference) if reference else None))


def save_watch(connection: Connection, watch: Watch, settings: MonitorSettings) -> None:
    state, health = WATCH.dump_python(watch), HEALTH.dump_python(watch.health(settings))
    put(connection, watches, {"model": watch.model, "version": watch.version}, state=state, health=health)
