"""Maps of where a single fault matters: by layer, bit, neuron and cell."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hwsim.study.faults.logs import Injections
from hwsim.study.findings import Row
from hwsim.study.report import plots
from hwsim.study.report.page import Section, Table
from hwsim.study.report.plots import COLOURS, Plot
from hwsim.study.wording import percent

HEADINGS = ["tried", "masked", "silently wrong", "non-finite", "critical share"]
MOST_LAYERS = 3
"""That get maps of their own: those with the most critical sites."""
MOST_BINS = 128
_FIELDS = {"mantissa": "#f3f5f7", "magnitude": "#f3f5f7", "exponent": "#e2e7ec", "sign": "#cdd5dd"}
_HEAT = LinearSegmentedColormap.from_list("heat", ["#fdf3e7", COLOURS[4], COLOURS[1], "#4a1500"])


def cells(row: Row, exhaustive: bool) -> list[str]:
    """A row of `Injections.criticality`, under `HEADINGS`."""
    bounds = f"\n{percent(row['critical_low'], 'down')} to {percent(row['critical_high'], 'up')}"
    counts = [f"{row[name]:,}" for name in ("injections", "masked", "wrong", "non_finite")]
    return [*counts, percent(row["critical"]) + ("" if exhaustive else bounds)]


def section(design: str, found: Injections) -> Section:
    name, layers = f"{design} {found.fault}", found.criticality("layer")
    whiskers = "" if found.exhaustive else " Whiskers are 95% intervals."
    height = plots.rows_height(layers["layer"].tolist())
    drawn = [
        Plot(f"{name} by layer", f"By layer.{whiskers}", layers, partial(_layers, layers), height)
    ]
    if found.can_map("bit"):
        bits = found.criticality("bit")
        caption = f"By bit, over all layers. Bit 0 is the lowest.{whiskers}"
        drawn.append(Plot(f"{name} by bit", caption, bits, partial(by_bit, bits)))
    worst = (layers["wrong"] + layers["non_finite"]).nlargest(MOST_LAYERS).index.sort_values()
    maps = {by: found.criticality(by) for by in ("neuron", "cell") if found.can_map(by)}
    for layer in layers["layer"][worst]:
        own = {by: table[table["layer"] == layer] for by, table in maps.items()}
        if len(table := own.get("neuron", ())):
            caption = f"{layer}, by neuron: a column of its array.{whiskers}"
            drawn.append(
                Plot(f"{name} {layer} by neuron", caption, table, partial(_neurons, table))
            )
        if len(table := own.get("cell", ())):
            caption = f"{layer}, by cell." + ("" if found.exhaustive else " Grey was not tried.")
            drawn.append(Plot(f"{name} {layer} by cell", caption, table, partial(_cells, table)))
    rows = [[row["layer"], *cells(row, found.exhaustive)] for row in layers.to_dict("records")]
    table = Table(["layer", *HEADINGS], rows, folded="The counts by layer")
    return Section(f"Criticality of {found.fault} in {design}", plots=drawn, tables=[table])


def by_bit(table: pd.DataFrame, axes: Axes) -> None:
    """Draw `Injections.criticality("bit")`."""
    # Layers of different widths may give one position to different fields.
    fields = table.groupby("field")["bit"].agg(["min", "max"])
    if table["bit"].is_unique:
        for field, (low, high) in fields.iterrows():
            axes.axvspan(low - 0.5, high + 0.5, color=_FIELDS[str(field)], linewidth=0, zorder=0)
            above = axes.get_xaxis_transform()
            axes.text((low + high) / 2, 1.02, str(field), transform=above, ha="center", size=8.5)
    shift = table.groupby("bit").cumcount() / (ways := table["bit"].value_counts().max())
    _bars(axes, table["bit"].to_numpy(float) + shift - (1 - 1 / ways) / 2, table, 0.8 / ways)
    axes.set_xlabel("bit")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _layers(table: pd.DataFrame, axes: Axes) -> None:
    _bars(axes, np.arange(len(table)), table, 0.6, upright=False)
    plots.rows(axes, table["layer"].tolist())


def _neurons(table: pd.DataFrame, axes: Axes) -> None:
    _bars(axes, table["column"].to_numpy(float), table, 0.8)
    axes.set_xlabel("neuron")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _bars(axes: Axes, at: Any, table: pd.DataFrame, width: float, upright: bool = True) -> None:
    wrong, lost = (table[name] / table["injections"] for name in ("wrong", "non_finite"))
    bar: Any = axes.bar if upright else axes.barh
    many = {"rasterized": len(table) > MOST_BINS}
    bar(at, wrong, width, color=COLOURS[0], label="silently wrong", **many)
    if lost.any():
        bar(at, lost, width, wrong, color=COLOURS[1], label="non-finite", **many)
    if len(table) <= MOST_BINS and (table["critical_low"] < table["critical_high"]).any():
        lines = axes.vlines if upright else axes.hlines
        lines(at, table["critical_low"], table["critical_high"], color=plots.INK, linewidth=0.7)
    axis = axes.yaxis if upright else axes.xaxis
    top = max(float((wrong + lost).max()), float(table["critical_high"].max()), 0.01)
    axes.set(**{"ylim" if upright else "xlim": (0, min(1.05 * top, 1))})
    axis.set_major_formatter(PercentFormatter(1))
    axis.set_label_text("share of injections")
    axis.grid(True)


def _cells(table: pd.DataFrame, axes: Axes) -> None:
    """Large arrays are shown in blocks of cells."""
    rows, columns = (table[axis].to_numpy(int) for axis in ("row", "column"))
    edges = [
        np.arange(0, size + step, step) - 0.5
        for size in (rows.max() + 1, columns.max() + 1)
        for step in [-(-size // MOST_BINS)]
    ]
    tried, critical = (
        np.histogram2d(rows, columns, edges, weights=weights)[0]
        for weights in (table["injections"], table["wrong"] + table["non_finite"])
    )
    share = np.ma.masked_where(tried == 0, critical / np.maximum(tried, 1))
    extent = edges[1][0], edges[1][-1], edges[0][-1], edges[0][0]
    heat, top = _HEAT.with_extremes(bad="#c9ced4"), max(share.max(), 0.01)
    image = axes.imshow(
        share, heat, aspect="auto", vmin=0, vmax=top, extent=extent, interpolation="nearest"
    )
    assert axes.figure is not None
    axes.figure.colorbar(image, ax=axes, label="critical share", format=PercentFormatter(1))
    axes.set(xlabel="column (neuron)", ylabel="row (input)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
