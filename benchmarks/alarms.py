"""False alarms and delays of the monitor, and of Evidently's defaults run weekly on the same simulated streams.

pip install evidently
PYTHONPATH=tests python benchmarks/alarms.py --years 2000 --evidently 20 --trained 30
"""

import argparse
import os
from collections.abc import Iterator

import numpy as np
import pandas as pd

import simulated_traffic as simulated
from tenuto_core.reference import Reference, Signals
from tenuto_services.monitor.drift import Drift, Seen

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


def trained_year(seed: int) -> set[str]:
    """The drift alarms of both models, really trained on 300 planted people, in a year of others like them."""
    import planted
    from tenuto_core.interview import Acoustics, Interview
    from tenuto_training.risk.model import RiskModel
    from tenuto_training.severity.model import Blend, drift_signals
    from tenuto_training.severity.speech import Speech

    def alarms(reference: Reference, year: Iterator[Signals]) -> set[str]:
        seen = [Seen(i, i, None, not {"sd", "probability"} & each.keys(), dict(each)) for i, each in enumerate(year)]
        (drift := Drift(reference)).add(seen, simulated.BUDGET)
        return simulated.raised(drift.tests)

    voices, texts = (make(375 + simulated.YEAR, seed) for make in (planted.voice_examples, planted.text_examples))
    risk, (severity, _) = planted.train_risk(voices[:375]), planted.train_severity(texts[:375])
    model, blend, scale = RiskModel(risk), Blend(severity), planted.SETTINGS.scale
    heard = (model.predict(Interview(acoustics=Acoustics(planted.CHANNELS, e.features))).signals for e in voices[375:])
    speeches = (Speech.of(e.texts, e.features) for e in texts[375:])
    read = (drift_signals(each, severity.tensors["centre"], blend(each)[0][-1], scale) for each in speeches)
    return alarms(Reference(**risk.reference), heard) | alarms(Reference(**severity.reference), read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=2000)
    parser.add_argument("--people", type=int, nargs="+", default=[300, 100, 32], help="sizes of the reference")
    parser.add_argument("--evidently", type=int, default=0, metavar="YEARS", help="the first so many, at one size")
    parser.add_argument("--trained", type=int, default=0, metavar="YEARS", help="with models trained anew for each")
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
        print(evidently(arguments.people[0], arguments.evidently), flush=True)
    if arguments.trained:
        print("Alarms of trained models, by year:", [sorted(trained_year(seed)) for seed in range(arguments.trained)])


if __name__ == "__main__":
    main()
