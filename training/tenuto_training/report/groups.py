"""Figures for each part, source and subgroup of a cohort, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.report.cohort import Cohort

Json = dict[str, Any]
Each = dict[str, FloatArray]  # a value of each for every interview
Measure = Callable[[Each], dict[str, float]]
MIN_PEOPLE = 10
RESAMPLES = 1_000
MOST_VALUES = 12  # of one column. With more, numbers go into thirds, and of text only the commonest are shown


def breakdown(cohort: Cohort, each: Each, measure: Measure) -> Json:
    parts = _groups("test" if record.labels.split == "test" else "out of fold" for record in cohort.records)
    attributes = sorted({name for record in cohort.records for name in record.labels.attributes})
    columns = {name: [record.labels.attributes.get(name) for record in cohort.records] for name in attributes}
    return {
        "overall": table(cohort, each, measure, {"all held out": list(range(len(cohort.records)))} | parts),
        "by_source": table(cohort, each, measure, _groups(record.source for record in cohort.records)),
        "by_subgroup": {name: table(cohort, each, measure, subgroups(values)) for name, values in columns.items()},
    }


def table(cohort: Cohort, each: Each, measure: Measure, groups: dict[str, list[int]]) -> Json:
    people, groups = cohort.people, {name: rows for name, rows in groups.items() if rows}
    large = [name for name, rows in groups.items() if len(set(people[rows])) >= MIN_PEOPLE]
    commonest = set(sorted(large, key=lambda name: -len(groups[name]))[:MOST_VALUES])
    shown = {
        name: estimates(people[groups[name]], _only(each, groups[name]), measure) for name in large if name in commonest
    }
    return {"rows": shown, "not_shown": len(groups) - len(shown)}


def estimates(people: np.ndarray, each: Each, measure: Measure) -> Json:
    """Each is `[value, low, high]`, with the ends of its 95% interval. A measure leaves out what it cannot give."""
    resampled = [measure(_only(each, rows)) for rows in _resamples(people)]
    ends = {name: [figures[name] for figures in resampled if name in figures] for name in measure(each)}
    intervals = {
        name: [value, *np.quantile(ends[name], [0.025, 0.975]).tolist()] for name, value in measure(each).items()
    }
    return {"interviews": len(people), **intervals}


def _only(each: Each, rows: IntArray | list[int]) -> Each:
    return {name: values[rows] for name, values in each.items()}


def _resamples(people: np.ndarray) -> Iterator[IntArray]:
    """People are drawn, each with all of their interviews."""
    _, person = np.unique(people, return_inverse=True)
    random, count = np.random.default_rng(0), person.max() + 1
    for _ in range(RESAMPLES):
        draws = np.bincount(random.integers(count, size=count), minlength=count)
        yield np.repeat(np.arange(len(person)), draws[person])


def _groups(values: Iterable[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for i, value in enumerate(values):
        groups[value].append(i)
    return dict(sorted(groups.items()))


def subgroups(values: list[str | None]) -> dict[str, list[int]]:
    given = {value for value in values if value}
    if len(given) <= MOST_VALUES or not all(value.lstrip("-").replace(".", "", 1).isdecimal() for value in given):
        return _groups(value or "not given" for value in values)
    numbers = np.array([value or "nan" for value in values], float)
    low, high = np.nanquantile(numbers, [1 / 3, 2 / 3])
    thirds = {
        f"up to {low:.4g}": numbers <= low,
        f"over {low:.4g}, up to {high:.4g}": (low < numbers) & (numbers <= high),
        f"over {high:.4g}": high < numbers,
        "not given": np.isnan(numbers),
    }
    return {name: np.flatnonzero(among).tolist() for name, among in thirds.items()}
