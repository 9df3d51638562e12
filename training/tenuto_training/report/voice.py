"""The report's part on `risk`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from tenuto_training.report.cohort import Cohort
from tenuto_training.report.drawing import COLOURS, GUIDE, image, legend, panels
from tenuto_training.report.groups import Each, Json, breakdown
from tenuto_training.severity.scores import binned
from tenuto_training.study.tables import detailed, logistic_row, study_tables, verdict
from tenuto_training.study.validation import auc

STUDY = "paper-biomarkers"
SMALLEST_BIN = 10
SMALLEST_CLASS = 5  # for an AUC


def voice_section(cohort: Cohort, sweeps: dict[str, Json]) -> dict[str, Any]:
    each = {name: np.concatenate([one[name] for one in cohort.predicted]) for name in cohort.predicted[0]}
    studies = {
        name: {
            "verdict": verdict(result),
            "tables": study_tables(result),
            "families": families(result),
            "features": {family: strongest(logistic_row(result, family)) for family in detailed(result)},
        }
        for name, result in sweeps.items()
    }
    lacks = [] if STUDY in sweeps else [STUDY]
    aggregates = breakdown(cohort, each, measure)
    for table in (aggregates["overall"], aggregates["by_source"], *aggregates["by_subgroup"].values()):
        table["rows"] = {name: cautious(row) for name, row in table["rows"].items()}
    return {"aggregates": aggregates, "curves": curves(each), "studies": studies, "lacks": lacks}


def measure(each: Each) -> dict[str, float]:
    positive, flagged = each["label"] > 0, each["flag"] > 0
    figures: dict[str, Any] = {
        name: np.mean((each[key] - positive) ** 2)
        for name, key in (("brier", "probability"), ("constant_brier", "constant"))
    }
    figures["positives"] = positive.sum()
    if positive.any():
        figures["sensitivity"] = flagged[positive].mean()
    if not positive.all():
        figures["specificity"] = 1 - flagged[~positive].mean()
    if 0 < positive.mean() < 1:
        scores = np.stack([each["probability"], each["length"]])
        figures["auc"], figures["length_only_auc"] = auc(scores, positive, np.ones_like(scores, bool))
    return {name: float(value) for name, value in figures.items()}


def cautious(row: Json) -> Json:
    """Resampling two positives who were both flagged would give a sensitivity of 100% to 100%."""
    positives = round(row["positives"][0])
    sizes, kept = (
        {"sensitivity": positives, "specificity": row["interviews"] - positives},
        row | {"positives": positives},
    )
    for name in sizes.keys() & row.keys():
        value, low, high = row[name]
        exact = binomtest(round(value * sizes[name]), sizes[name]).proportion_ci()
        kept[name] = [value, min(low, float(exact.low)), max(high, float(exact.high))]
    return {name: value for name, value in kept.items() if "auc" not in name or min(sizes.values()) >= SMALLEST_CLASS}


def net_benefit(flagged: np.ndarray, positive: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """True positives an interview, less the false ones at the odds of each threshold: (H, N), (N,), (H,) -> (H,)."""
    return np.asarray((flagged & positive).mean(-1) - (flagged & ~positive).mean(-1) * thresholds / (1 - thresholds))


@image
def curves(each: Each) -> Figure:
    figure, (roc, reliability, decision) = panels(3)
    probability, positive, flagged = each["probability"], each["label"] > 0, each["flag"] > 0
    roc.plot(*roc_curve(positive, probability)[:2], label="risk")
    roc.plot(*roc_curve(positive, each["length"])[:2], label="length alone")
    roc.plot(flagged[~positive].mean(), flagged[positive].mean(), "o", color="black", label="the flag")
    roc.set(title="ROC", xlabel="1 - specificity", ylabel="Sensitivity")

    predicted, seen, sizes = binned(probability, each["label"], int(np.clip(len(positive) // SMALLEST_BIN, 1, 10)))
    ends = np.array(
        [binomtest(round(share * n), n).proportion_ci() for share, n in zip(seen, sizes.tolist(), strict=True)]
    )
    reliability.errorbar(predicted, seen, np.abs(ends.T - seen), fmt="o-", markersize=4, elinewidth=0.8)
    reliability.set(title="Reliability", xlabel="Mean probability", ylabel="Share positive")
    for axes in (roc, reliability):
        axes.axline((0, 0), slope=1, linestyle="--", **GUIDE)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    thresholds = np.linspace(0.01, 0.9, 90)
    decision.plot(thresholds, net_benefit(probability >= thresholds[:, None], positive, thresholds))
    for axes, values in (
        (decision, net_benefit(np.ones_like(positive), positive, thresholds)),
        (roc, thresholds * np.nan),
    ):
        axes.plot(thresholds, values, color=COLOURS[2], label="follow up everyone")
    decision.axhline(0, **GUIDE)
    decision.set(
        title="Decision curve", xlabel="Threshold", ylabel="Net benefit", ylim=np.array([-0.25, 1.1]) * positive.mean()
    )
    legend(figure, roc)
    return figure


@image
def families(result: Json) -> Figure:
    figure, [axes] = panels(1)
    rows = [row for row in result["rows"] if row["model"] == "logistic"]
    names, modes = (list(dict.fromkeys(row[key] for row in rows)) for key in ("family", "mode"))
    for i, mode in enumerate(modes):
        own, at = [row for row in rows if row["mode"] == mode], np.arange(len(names)) + (i - (len(modes) - 1) / 2) / 3
        luck = np.array([[row["null_mean"] - 2 * row["null_sd"], 4 * row["null_sd"]] for row in own])
        axes.bar(
            at, luck[:, 1], 0.25, luck[:, 0], color="#dde2e7", label=None if i else "shuffled labels, two deviations"
        )
        axes.plot(at, [row["auc"] for row in own], "o", color=COLOURS[i], label=mode)
        axes.plot(at, [row["nested_auc"] for row in own], "_", markersize=12, color=COLOURS[i], label=f"{mode}, nested")
    axes.axhline(0.5, linestyle="--", **GUIDE)
    axes.set_xticks(range(len(names)), [name.replace("_", "\n").replace("+", "\n+ ") for name in names])
    axes.set(ylabel="AUC", ylim=(0, 1.03))
    legend(figure, axes)
    return figure


@image
def strongest(row: Json) -> Figure:
    figure, (stable, largest) = panels(2)
    for axes, key, value in ((stable, "stable", "in_top"), (largest, "largest", "coefficient")):
        values = [feature[value] for feature in row[key]]
        axes.barh(range(len(values)), values, color=[COLOURS[int(each < 0)] for each in values])
        axes.set_yticks(range(len(values)), [feature["name"].partition(".")[2][:30] for feature in row[key]])
        axes.invert_yaxis()
    stable.set(xlabel=f"Folds in whose top ten it is, of {row['fits']}", xlim=(0, row["fits"]))
    stable.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    largest.xaxis.set_major_locator(MaxNLocator(5))
    largest.set(xlabel="Standardised coefficient")
    return figure
