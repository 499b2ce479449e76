"""The report's part on cost: each design's figures, who is tied, and the Pareto fronts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from hwsim.study import pareto
from hwsim.study.findings import Row
from hwsim.study.report import plots
from hwsim.study.report.page import Section, Table
from hwsim.study.report.plots import Plot
from hwsim.study.results import Results
from hwsim.study.wording import amount, names, percent, when

_NOUNS = {"energy_j": "energy", "latency_s": "latency", "area_m2": "area"}
_MOST_FAMILIES = 16  # in a legend
_MOST_LABELS = 8  # of sweep points on a front


def section(results: Results) -> Section | None:
    study, table = results.study, results.summary
    last = (table["metric"] == study.metrics[0].name) & (table["age_s"] == study.ages_s[-1])
    rows = table[last].to_dict("records")
    if not any(row["energy_j"] > 0 for row in rows):
        return None
    fronts = results.pareto
    drawn = [_front(results, one) for _, one in fronts.groupby(["quality", "cost"], sort=False)]
    notes = [" ".join(_winners(results, rows)), " ".join(_terms(results, rows))]
    return Section("Cost", notes, drawn, [_totals(results, rows), _parts(results)])


def _winners(results: Results, rows: list[Row]) -> Iterator[str]:
    able = [row for row in rows if row["reaches_rate"] is not False and row["energy_j"] > 0]
    met = pareto.qualified(rows)
    if slow := [row["design"] for row in rows if row["reaches_rate"] is False]:
        yield f"Too slow for the rate, and charged at full speed: {names(slow)}."
    pool = {row["design"]: row for row in met or able}
    if not pool:
        return
    yield f"Among {'the designs that meet the target' if met else 'the designs, good or bad'}:"
    for cost, noun in _NOUNS.items():
        first, *tied = pareto.cheapest(results, cost, list(pool))
        tie = f", tied with {names(tied)}" if tied else ""
        end = "." if cost == pareto.COSTS[-1] else ";"
        yield f"{first} has the least {noun} ({amount(pool[first][cost], cost)}){tie}{end}"


def _terms(results: Results, rows: list[Row]) -> Iterator[str]:
    given = results.study.cost
    yield f"An inference is {names(list(dict.fromkeys(row['inference'] for row in rows)))}."
    pace = "back to back" if given.rate is None else f"at {amount(given.rate, 'rate_hz')}"
    yield (
        f"Inferences run {pace}, on a {given.node * 1e9:g} nm process at {given.supply:g} V, and "
        "their energy includes static power, refresh and reloading. These are estimates from "
        f"generic constants: designs within {given.error:g} times of each other are tied, or "
        f"within {given.error_within_kind:g} times if they are of one kind. Measured analog chips "
        "have needed up to 22 times the energy and 60 times the time that the defaults give."
    )
    if unknown := [row["design"] for row in rows if not row["energy_j"] > 0]:
        yield f"No cost is known for {names(unknown)}."


def _totals(results: Results, rows: list[Row]) -> Table:
    parts = results.costs.groupby(["design", "component"])["energy_j"].sum()
    lines = []
    for row in (row for row in rows if row["energy_j"] > 0):
        shares = parts[row["design"]] / row["energy_j"]
        energy, latency, area, writing, time = (
            amount(row[column], column)
            for column in (*pareto.COSTS, "programming_energy_j", "programming_time_s")
        )
        static = f"{percent(row['static_energy_j'] / row['energy_j'])} static"
        largest = f"{shares.idxmax()}\n{percent(shares.max())}"
        lines.append(
            [row["design"], largest, f"{energy}\n{static}", latency, area, f"{writing}\n{time}"]
        )
    headings = ["design", "most energy in", "energy", "latency", "area", "programming"]
    caption = "One inference on the mean chip. Programming, or learning on the chip, is paid once."
    return Table(headings, lines, caption, text_columns=2)


def _parts(results: Results) -> Table:
    columns = [*pareto.COSTS, "programming_energy_j"]
    lines = [
        [row["design"], row["layer"], row["component"], *(amount(row[c], c) for c in columns)]
        for row in results.costs.to_dict("records")
    ]
    headings = ["design", "layer", "component", *_NOUNS.values(), "programming"]
    return Table(headings, lines, text_columns=3, folded="Every layer and component")


def _front(results: Results, data: pd.DataFrame) -> Plot:
    study, quality, cost = results.study, data["quality"].iloc[0], data["cost"].iloc[0]
    metric, of_yield = study.metrics[0], quality == "yield"
    label, factor = ("chips that meet the target (%)", 100) if of_yield else (metric.label, 1)
    family = {design.name: design.family for design in results.designs}
    families = list(dict.fromkeys(family.values()))

    def draw(axes: Axes) -> None:
        front = data[data["standing"] == "front"].sort_values("amount")
        ends = data["amount"].min() / 2.5, data["amount"].max() * 2.5
        steps = [*front["amount"], ends[1]], factor * np.append(front["value"], front["value"][-1:])
        axes.step(*steps, where="post", color=plots.INK, linewidth=0.9, label="front", zorder=1)
        for name, one in data.groupby(data["design"].map(family), sort=False):
            look: dict[str, Any] = plots.style(families.index(str(name)))
            x, y = one["amount"].to_numpy(), factor * one["value"].to_numpy()
            axes.vlines(x, factor * one["low"], factor * one["high"], look["color"], lw=0.8)
            beaten = one["standing"].isin(["beaten", "too slow"]).to_numpy()
            # Those drawn first are larger, so that designs at one point all show.
            size = 10 - 4 * families.index(str(name)) / max(len(families) - 1, 1)
            for shown, more in ((beaten, {"alpha": 0.4}), (~beaten, {"markersize": size})):
                plots.points(axes, x[shown], y[shown], one["extrapolated"][shown], **look, **more)
            if len(one) > 1 and len(front) <= _MOST_LABELS:
                for row in one[one["standing"] == "front"].to_dict("records"):
                    point = row["design"].removeprefix(f"{name} ").strip("()")
                    at = row["amount"], factor * row["value"]
                    axes.annotate(point, at, (7, -11), textcoords="offset points", fontsize=7)
            if len(families) <= _MOST_FAMILIES:
                plots.key(axes, str(name), linestyle="", **look)
        axes.set(xscale="log", xlim=ends, ylabel=plots.wrapped(label, 32))
        marks = (1, 3) if ends[1] < 300 * ends[0] else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=marks, numticks=7))
        axes.xaxis.set_major_formatter(lambda value, _: amount(value, cost))
        axes.xaxis.set_minor_formatter("")
        axes.set_xlabel(_NOUNS[cost] + " per inference" * (cost != "area_m2"))
        spans = not of_yield and metric.failed == np.inf and not metric.finish
        plots.scale(axes, data["value"], "y", logarithmic=spans)

    caption = (
        f"{'Yield' if of_yield else f'Mean {metric.label}'} {when(study.ages_s[-1])} against "
        f"{_NOUNS[cost]}, with 95% intervals. Pale designs are clearly beaten or too slow; the "
        "others are on the front or tied with it."
    )
    return Plot(f"{quality} against {_NOUNS[cost]}", caption, data, draw)
