"""False alarms and delays of the monitor, and of Evidently's defaults run weekly on the same simulated streams.

pip install evidently
PYTHONPATH=tests python benchmarks/alarms.py --years 2000 --evidently 40
"""

import argparse
import os
from collections.abc import Iterator

import numpy as np
import pandas as pd

import simulated_traffic as simulated

WEEK = 50
SHIFTS = 300


def weekly(stream: simulated.Stream) -> Iterator[list[bool]]:
    """Which signals Evidently finds to have drifted, each week."""
    os.environ["DO_NOT_TRACK"] = "1"
    from evidently import Report
    from evidently.presets import DataDriftPreset

    known, values = (pd.DataFrame(rows).add_prefix("signal") for rows in stream)
    for start in range(0, len(values), WEEK):
        found = Report([DataDriftPreset()]).run(values[start : start + WEEK], known).dict()["metrics"]
        yield [each["value"] < each["config"]["threshold"] for each in found if "column" in each["config"]]


def evidently(people: int, years: int) -> str:
    """It flags each signal, and the whole data set once half of them are flagged."""
    quiet = [[week for s in simulated.quiet_year(seed, people)[0] for week in weekly(s)] for seed in range(years)]
    shifted = [list(weekly(simulated.shifted_stream(seed, people))) for seed in range(years)]
    rows = []
    for name, alarm, seen in ("any signal", any, lambda week: week[0]), ("the data set", _half, _half):
        delays = [next((WEEK * i for i, week in enumerate(weeks, 1) if seen(week)), np.inf) for weeks in shifted]
        false = [sum(map(alarm, weeks)) for weeks in quiet]
        rows.append(
            f"| {people} | Evidently, {name} | {np.mean(np.array(false) > 0):.1%} ({np.mean(false):.1f} a year) "
            f"| {np.median(delays):g} |"
        )
    return "\n".join(rows)


def _half(week: list[bool]) -> bool:
    return sum(week) >= len(week) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=2000)
    parser.add_argument("--people", type=int, nargs="+", default=[300, 100, 32], help="sizes of the reference")
    parser.add_argument("--evidently", type=int, default=0, metavar="YEARS", help="the first so many, at one size")
    arguments = parser.parse_args()
    print("| Reference | Monitor | Drift-free years with an alarm | Median interviews to see one deviation |")
    for people in arguments.people:
        false = np.mean([bool(simulated.quiet_year(seed, people)[1]) for seed in range(arguments.years)])
        delays = [simulated.answers_to_alarm(simulated.shifted_stream(seed, people)) for seed in range(SHIFTS)]
        print(f"| {people} | Tenuto | {false:.1%} | {np.median(delays):g} |", flush=True)
    random = np.random.default_rng(0)
    for test, slipped in (
        ("coverage down", lambda: simulated.pits(random, 600, coverage=0.7)),
        ("outcomes up", lambda: simulated.outcomes(random, 600, odds=4)),
    ):
        print(f"{test}: {np.median([simulated.labels_to_alarm(slipped(), test) for _ in range(SHIFTS)]):g} labels")
    if arguments.evidently:
        print(evidently(arguments.people[0], arguments.evidently))


if __name__ == "__main__":
    main()
