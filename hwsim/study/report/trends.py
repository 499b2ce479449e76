"""Plots of a metric against age and against each swept key, and of a filter's response."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hwsim.network.task import Metric
from hwsim.study import judging, sweeps, wording
from hwsim.study.findings import leading
from hwsim.study.report import plots
from hwsim.study.report.plots import Plot
from hwsim.study.results import Results
from hwsim.study.study import Design

MOST_LINES = len(plots.COLOURS)
_COLUMNS = ["mean", "mean_low", "mean_high", "chips_low", "chips_high", "float", "extrapolated"]
_BARS = "Thick bars are the 95% interval from the chips alone; thin ones add the test set."


def some[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, spread evenly from the first to the last."""
    return [
        items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    ]


def against_age(results: Results, metric: Metric) -> Plot:
    table, names = results.summary, leading(results, MOST_LINES)
    data = table[(table["metric"] == metric.name) & table["design"].isin(names)]
    which = "" if len(names) == len(results.designs) else ", for the best design of each kind"
    return Plot(
        f"{metric.name} by age",
        f"Mean {metric.label} against age{which}. {_BARS}",
        data[["design", "age_s", *_COLUMNS]],
        _lines(results, metric, data, data["design"], data["age_s"], "age", wording.age),
    )


def loss_against_age(results: Results, metric: Metric) -> Plot:
    table, target = results.summary, results.study.target
    shown = (table["metric"] == metric.name) & table["design"].isin(leading(results, MOST_LINES))
    data = table.loc[shown, ["design", "age_s", "loss", "loss_low", "loss_high", "extrapolated"]]

    def draw(axes: Axes) -> None:
        _series(axes, data, "loss", data["design"], data["age_s"], wording.age)
        if target and target.max_loss is not None:
            plots.rule(axes, target.max_loss, "target", ":")
        axes.yaxis.grid(True)
        axes.set(xlabel="age", ylabel="loss against float")

    caption = (
        f"The loss in {metric.label} against float, with 95% intervals. They are paired case by "
        "case, so most of the test set's uncertainty cancels."
    )
    return Plot(f"{metric.name} loss by age", caption, data, draw)


def against_keys(results: Results, metric: Metric) -> Iterator[Callable[[], Plot]]:
    """For each design's swept keys in turn, a way to make its plot."""
    for family in dict.fromkeys(design.family for design in results.designs):
        designs = [design for design in results.designs if design.family == family]
        for key in dict.fromkeys(key for design in designs for key in design.point):
            having = [design for design in designs if key in design.point]
            if len({design.point[key] for design in having}) > 1:
                yield partial(_against_key, results, metric, having, key)


def _against_key(results: Results, metric: Metric, designs: list[Design], key: str) -> Plot:
    """A line for each setting of the other keys at the last age, or else for each age."""
    table, family, ages = results.summary, designs[0].family, results.study.ages_s
    data = table[(table["metric"] == metric.name) & table["design"].isin(d.name for d in designs)]
    others = {d.name: sweeps.label({k: v for k, v in d.point.items() if k != key}) for d in designs}
    if len(set(others.values())) > 1:
        data = data[data["age_s"] == ages[-1]]
        series, age = data["design"].map(others), f", {wording.when(ages[-1])}"
    else:
        series, age = data["age_s"].map(wording.when), ""
    distinct = list(dict.fromkeys(series))
    kept = series.isin(some(distinct, MOST_LINES))
    data, series = data[kept], series[kept]
    left = f" It shows {MOST_LINES} of {len(distinct)} lines." * (len(distinct) > MOST_LINES)
    values = {design.name: design.point[key] for design in designs}
    x = [values[name] for name in data["design"]]
    return Plot(
        f"{metric.name} by {key} on {family}",
        f"Mean {metric.label} of {family} against {key}{age}.{left}",
        data[["design", key, "age_s", *_COLUMNS]],
        _lines(results, metric, data, series, x, key, str),
    )


def guides(
    axes: Axes, results: Results, metric: Metric, data: pd.DataFrame, upright: bool = False
) -> list[float]:
    """Draw the value in float and the target, where all the designs shown share them."""
    lines = [("float", "--", set(data["float"]))]
    if results.study.target and metric is results.study.metrics[0]:
        limits = (judging.limits(results.study, results.references[n]) for n in set(data["design"]))
        lines.append(("target", ":", {float(limit.mean()) for limit in limits}))
    low, high = np.sort(data["mean"].to_numpy())[[0, -1]]
    drawn = []
    for label, dashes, (value, *others) in lines:
        # A filter's SQNR in float can lie so far off that it would flatten everything else.
        far = label == "float" and metric.finish and not low - 60 < value < high + 60
        if not (others or far):
            plots.rule(axes, value, label, dashes, upright)
            drawn.append(value)
    return drawn


def _lines(
    results: Results,
    metric: Metric,
    data: pd.DataFrame,
    series: Any,
    x: Any,
    x_label: str,
    tick: Callable[[Any], str],
) -> Callable[[Axes], None]:
    def draw(axes: Axes) -> None:
        _series(axes, data, "mean", series, x, tick)
        shown = [*data["mean"], *guides(axes, results, metric, data)]
        plots.scale(axes, shown, "y", logarithmic=metric.failed == np.inf and not metric.finish)
        axes.set(xlabel=plots.wrapped(x_label, 60), ylabel=plots.wrapped(metric.label, 34))

    return draw


def _series(
    axes: Axes, data: pd.DataFrame, y: str, series: Any, x: Any, tick: Callable[[Any], str]
) -> None:
    places = plots.spaced(axes, list(x), tick)
    placed = data.assign(place=[places[value] for value in x], series=list(series))
    groups = placed.groupby("series", sort=False)
    step = min(0.025, 0.6 * np.diff(sorted(places.values())).min(initial=1) / len(groups))
    for index, (name, group) in enumerate(groups):
        line, look = group.sort_values("place"), plots.style(index)
        at = line["place"].to_numpy() + plots.dodge(index, len(groups), step)
        infinite, colour = not np.isfinite(line[y]).all(), look["color"]
        plots.key(axes, f"{name}{' (∞ not drawn)' * infinite}", **look)
        axes.plot(at, line[y], color=colour)
        axes.vlines(at, line[f"{y}_low"], line[f"{y}_high"], colour, linewidth=0.7, alpha=0.7)
        if y == "mean":
            axes.vlines(at, line["chips_low"], line["chips_high"], colour, linewidth=3)
        plots.points(axes, at, line[y].to_numpy(), line["extrapolated"], **look)


def responses(results: Results) -> Iterator[Plot]:
    """A filter's gain on each of the leading designs, over the ideal."""
    for index, name in enumerate(leading(results, MOST_LINES)):
        if (response := results.scores[name].response) is None:
            continue
        data = pd.DataFrame({k: v for k, v in response.items() if isinstance(v, list)})
        beyond = ", extrapolated" * bool(results.scores[name].extrapolated[:, -1].any())
        yield Plot(
            f"response on {name}",
            f"The response on {name}, {wording.when(results.study.ages_s[-1])}{beyond}: the "
            f"median and the range of the first {wording.count(response['chips'], 'chip')}.",
            data,
            partial(_draw_response, data, name + beyond, response["unit"], index),
        )


def _draw_response(data: pd.DataFrame, name: str, unit: str, index: int, axes: Axes) -> None:
    colour, frequency = plots.style(index)["color"], data["frequency"]
    gains = data.drop(columns="frequency").replace([np.inf, -np.inf], np.nan)
    # Nulls go down without end, so the axis stops a little under the stop band.
    floor = np.nan_to_num(gains["ideal_db"].quantile(0.1), nan=-100) - 15
    gains = data.drop(columns="frequency").clip(lower=floor - 10)
    band = (frequency, gains["lowest_db"], gains["highest_db"])
    axes.fill_between(*band, color=colour, alpha=0.3, linewidth=0)
    axes.plot(frequency, gains["median_db"], color=colour, label=f" {name}")
    axes.plot(frequency, gains["ideal_db"], "--", color=plots.INK, linewidth=0.8, label="ideal")
    axes.set(xlabel=f"frequency ({unit})", ylabel="gain (dB)", xmargin=0)
    axes.set_ylim(bottom=max(floor, axes.get_ylim()[0]))
    axes.grid(True)
