"""Plots with a row for each design: the spread over chips, and yield."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hwsim.network.task import Metric
from hwsim.study import wording
from hwsim.study.findings import leading
from hwsim.study.report import plots
from hwsim.study.report.plots import Plot
from hwsim.study.report.trends import guides, some
from hwsim.study.results import Results

MOST_ROWS = 24
MOST_DOTS = 300
MOST_AGES = 4
_QUANTILES = {"min": 0, "p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95, "max": 1}


def spread(results: Results, metric: Metric) -> Plot:
    study, table, names = results.study, results.summary, leading(results, MOST_ROWS)
    index = study.metrics.index(metric)
    last = (table["metric"] == metric.name) & (table["age_s"] == study.ages_s[-1])
    shown = table[last & table["design"].isin(names)]
    values = {name: np.sort(results.scores[name].values[:, -1, index], None) for name in names}
    ranks = {
        name: one[np.rint((len(one) - 1) * np.array(list(_QUANTILES.values()))).astype(int)]
        for name, one in values.items()
    }
    data = pd.DataFrame(ranks.values(), columns=list(_QUANTILES))
    data.insert(0, "design", names)
    data["extrapolated"] = shown["extrapolated"].to_numpy()
    labels = [
        name + " (extrapolated)" * beyond + " (∞ not drawn)" * (not np.isfinite(values[name]).all())
        for name, beyond in zip(names, data["extrapolated"].tolist(), strict=True)
    ]

    def draw(axes: Axes) -> None:
        for row, name in enumerate(names):
            look, dots = plots.style(row), np.array(some(values[name].tolist(), MOST_DOTS))
            jitter = (np.arange(len(dots)) * 0.618034 + 0.5) % 1 - 0.5  # even, and repeatable
            axes.plot(dots, row + 0.6 * jitter, ".", color=look["color"], alpha=0.4, mew=0, ms=6)
            _, low, _, median, _, high, _ = ranks[name]
            axes.plot([low, high], [row, row], color=plots.INK, linewidth=1)
            axes.plot([median] * 2, [row - 0.22, row + 0.22], color=plots.INK, linewidth=2)
        drawn = [*np.concatenate(list(ranks.values())), *guides(axes, results, metric, shown, True)]
        plots.scale(axes, drawn, "x", logarithmic=metric.failed == np.inf and not metric.finish)
        plots.rows(axes, labels)
        axes.set_xlabel(plots.wrapped(metric.label, 44))

    many = study.keys.chips * study.keys.repeats > MOST_DOTS
    dots = f"{MOST_DOTS} chips, evenly by rank" if many else "chips"
    return Plot(
        f"{metric.name} over chips",
        f"{wording.opening(metric.label)} {wording.when(study.ages_s[-1])}. The dots are {dots}; "
        f"the lines mark the median and the middle 90%.{_left_out(results, names)}",
        data,
        draw,
        plots.rows_height(labels),
    )


def yields(results: Results) -> Plot:
    study, table, names = results.study, results.summary, leading(results, MOST_ROWS)
    ages = some(study.ages_s, MOST_AGES)
    judged = (table["metric"] == study.metrics[0].name) & table["age_s"].isin(ages)
    columns = ["design", "age_s", "yield", "yield_low", "yield_high", "verdict", "extrapolated"]
    data = table.loc[judged & table["design"].isin(names), columns]

    def draw(axes: Axes) -> None:
        for index, age_s in enumerate(ages):
            one, look = data[data["age_s"] == age_s], plots.style(index)
            # Ages go from light to dark, since the colours stand for designs elsewhere.
            look["color"] = str(0.62 * (len(ages) - 1 - index) / max(1, len(ages) - 1))
            at = np.arange(len(names)) + plots.dodge(index, len(ages), 0.72 / len(ages))
            axes.hlines(at, 100 * one["yield_low"], 100 * one["yield_high"], look["color"])
            plots.key(axes, wording.when(age_s), **look)
            plots.points(axes, 100 * one["yield"].to_numpy(), at, one["extrapolated"], **look)
        if study.target and study.target.required_yield:
            plots.rule(axes, 100 * study.target.required_yield, "required", ":", upright=True)
        for row in range(1, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
        plots.rows(axes, names)
        axes.xaxis.grid(True)
        axes.set_xlabel("chips that meet the target (%)")

    caption = f"Yield, with its exact bounds.{_left_out(results, names)}"
    return Plot("yield", caption, data, draw, plots.rows_height(names))


def _left_out(results: Results, names: list[str]) -> str:
    return " Only the best design of each kind is shown." * (len(names) < len(results.designs))
