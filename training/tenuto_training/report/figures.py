"""The figures of the severity paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tenuto_core import distribution
from tenuto_core.scale import Scale
from tenuto_training.report.aggregates import CORRELATION_BINS, band_of
from tenuto_training.report.cases import Case
from tenuto_training.report.cohort import Cohort, Series
from tenuto_training.report.drawing import COLOURS, GUIDE, image, legend, panels
from tenuto_training.report.groups import MIN_PEOPLE
from tenuto_training.severity.scores import binned, by_interview, overall

GAUSSIAN_MAE = np.sqrt(2 / np.pi)  # in sigmas
MOST_DOTS = 1_000


@image
def sigma_by_band(models: Sequence[Series], scale: Scale) -> Figure:
    figure, [axes] = panels(1)
    width = 0.8 / len(models)
    for i, model in enumerate(models):
        band, sd = band_of(model.observed, scale), model.each["sd"]
        present, colour = np.unique(band), COLOURS[i % len(COLOURS)]
        axes.boxplot(
            [sd[band == each] for each in present],
            positions=present + (i + 0.5) * width - 0.4,
            widths=0.8 * width,
            patch_artist=True,
            boxprops={"facecolor": colour, "alpha": 0.7},
            medianprops={"color": "black"},
            flierprops={"markersize": 2},
            label=f"{model.name}: {sd.mean():.1f} \N{PLUS-MINUS SIGN} {sd.std():.1f}",
        )
    axes.set_xticks(range(len(scale.bands)), [band.replace("_", " ") for band in scale.bands])
    axes.set(
        xlabel="True band",
        ylabel="Sigma, points",
        xlim=(-0.5, len(scale.bands) - 0.5),
        ylim=(0, 1.05 * axes.dataLim.ymax),
    )
    legend(figure, axes)
    return figure


@image
def calibration(models: Sequence[Series]) -> Figure:
    figure, (bins, dots, coverage) = panels(3)
    levels = np.linspace(0.02, 0.98, 49)
    for model in models:
        each = model.each
        bins.plot(
            *binned(each["sd"], each["error"])[:2],
            "o-",
            markersize=4,
            label=f"{model.name}: ECE {overall(each)['ece']:.2f}",
        )
        _scatter(dots, each)
        held = [distribution.central_share(model.probabilities, model.observed, level).mean() for level in levels]
        coverage.plot(levels, held)
    top = 1.1 * max(bins.dataLim.max)
    bins.set(title="Binned by sigma", xlabel="Mean sigma, points", ylabel="MAE, points", xlim=(0, top), ylim=(0, top))
    dots.set(title="Each interview", xlabel="Sigma, points", ylabel="Absolute error, points", xlim=(0, None))
    coverage.set(
        title="Coverage", xlabel="Central interval", ylabel="Share of PIT values in it", xlim=(0, 1), ylim=(0, 1)
    )
    for axis in (coverage.xaxis, coverage.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    for axes in (bins, dots, coverage):
        axes.axline((0, 0), slope=1, linestyle="--", **GUIDE)
    bins.axline((0, 0), slope=GAUSSIAN_MAE, linestyle=":", label="a calibrated Gaussian", **GUIDE)
    legend(figure, bins)
    return figure


@image
def by_position(cohort: Cohort) -> Figure:
    figure, (by_number, by_share, coverage) = panels(3)
    lengths = np.array([len(steps) for steps in cohort.steps])
    every = by_interview(np.concatenate(cohort.steps), np.repeat(cohort.observed, lengths))
    number = np.concatenate([np.arange(length) for length in lengths])
    counts, shares = np.bincount(number), np.arange(1, 21) / 20
    stages = [cohort.series(share=share).each for share in shares.tolist()]
    for name, label in (("error", "MAE"), ("sd", "sigma")):
        by_number.plot(
            (np.bincount(number, every[name]) / counts)[counts >= MIN_PEOPLE], ".-", markersize=3, label=label
        )
        by_share.plot(shares, [each[name].mean() for each in stages])
    coverage.plot(shares, [each["pit_90"].mean() for each in stages], color=COLOURS[2])
    coverage.axhline(0.9, linestyle="--", **GUIDE)
    by_number.set(xlabel="Utterance, from 0", ylabel="Points", ylim=(0, 1.1 * by_number.dataLim.ymax))
    by_number.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    by_share.set(xlabel="Share of the interview", ylabel="Points", ylim=by_number.get_ylim())
    coverage.set(xlabel="Share of the interview", ylabel="PIT values in the central 90%")
    coverage.set_ylim(min(0.7, coverage.get_ylim()[0]), 1)
    for axis in (by_share.xaxis, coverage.xaxis, coverage.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    legend(figure, by_number)
    return figure


@image
def error_against_sigma(model: Series) -> Figure:
    figure, [axes] = panels(1)
    _scatter(axes, each := model.each, label="an interview")
    sd, error, _ = binned(each["sd"], each["error"], CORRELATION_BINS)
    axes.plot(sd, error, "o-", color=COLOURS[1], label="the mean of a tenth of them")
    ends = np.array(axes.get_xlim())
    axes.plot(ends, GAUSSIAN_MAE * ends, linestyle=":", label="a calibrated Gaussian", **GUIDE)
    axes.set(xlabel="Sigma, points", ylabel="Absolute error, points")
    legend(figure, axes)
    return figure


@image
def trajectories(cases: Sequence[Case], scale: Scale) -> Figure:
    figure = Figure((9, 5.6), layout="constrained")
    for axes, case in zip(figure.subplots(2, 2, sharey=True).flat, cases, strict=True):
        edges, mean = np.arange(len(case.steps) + 1) - 0.5, distribution.moments(case.steps, scale)[0]
        for level in distribution.LEVELS:
            low, high = (scale.low + end for end in distribution.interval(case.steps, level))
            shade = 0.3 if level < 0.9 else 0.12
            axes.stairs(
                high, edges, baseline=low, fill=True, color=COLOURS[0], alpha=shade, label=f"{level:.0%} interval"
            )
        axes.plot(mean, color=COLOURS[0], label="mean")
        axes.axhline(case.score, color=COLOURS[1], linestyle="--", label="true score")
        axes.plot(list(case.key), mean[list(case.key)], "o", color="black", markersize=4, label="key utterance")
        axes.axvline(case.settled_at, linestyle=":", label="settled", **GUIDE)
        axes.set(title=case.title, xlabel="Utterance, from 0", ylabel="Score", ylim=(scale.low - 0.5, scale.high + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    legend(figure, axes)
    return figure


def _scatter(axes: Axes, each: dict[str, Any], label: str | None = None) -> None:
    some = np.random.default_rng(0).permutation(len(each["sd"]))[:MOST_DOTS]
    axes.plot(each["sd"][some], each["error"][some], "o", markersize=3, alpha=0.35, markeredgewidth=0, label=label)
