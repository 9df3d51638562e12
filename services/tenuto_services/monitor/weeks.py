"""Figures by the week of the interview, for people to look at. No test rests on them."""

from collections.abc import Mapping

WEEK, FIRST_MONDAY = 7 * 86_400, 4 * 86_400
KEPT = 104

Weeks = dict[str, dict[int, tuple[int, float]]]  # by figure and by the week's start: a count, and the figure


def week_of(at: float) -> int:
    return int(at - (at - FIRST_MONDAY) % WEEK)


def add_to_means(weeks: Weeks, at: float, values: Mapping[str, float]) -> None:
    week = week_of(at)
    for name, value in values.items():
        series = weeks.setdefault(name, {})
        count, mean = series.get(week, (0, 0.0))
        series[week] = count + 1, mean + (value - mean) / (count + 1)
        if len(series) > KEPT:
            del series[min(series)]


def as_points(weeks: Weeks) -> dict[str, list[tuple[int, int, float]]]:
    """Each a week, a count and the figure, oldest first."""
    return {name: [(week, *series[week]) for week in sorted(series)] for name, series in weeks.items()}
