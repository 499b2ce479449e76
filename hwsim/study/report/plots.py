"""The look of every plot, and the marks that they share."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hwsim.arrays import Floats

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#4D4D4D")
"""Okabe and Ito's, which colour-blind readers tell apart, with grey in place of their yellow."""
MARKERS = "osD^vPXp"
INK = "#1b1f24"
_WIDTH = 4.8  # inches
_MOST_TICKS = 7

_STYLE: Any = {
    "font.size": 9.5,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#57606a",
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.3,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hwsim",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@dataclass(frozen=True, eq=False)
class Plot:
    name: str
    """Names its files."""
    caption: str
    data: pd.DataFrame
    """What is drawn. It is saved beside the picture."""
    draw: Callable[[Axes], None]
    """Artists that have a label go into the legend, under the axes."""
    height: float = 2.9
    """In inches, without the legend."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """A wide figure that something else lays out, such as a cell model over its measurements."""

    name: str
    caption: str
    figure: Callable[[], Figure]


def render(plot: Plot | Drawing) -> tuple[bytes, bytes]:
    """The plot as SVG and as PDF. The same plot gives the same bytes."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts of its own
        if isinstance(plot, Drawing):
            figure = plot.figure()
        else:
            mpl.rcParams["text.parse_math"] = False  # a user's dollar sign is a dollar sign
            figure = Figure((_WIDTH, plot.height), layout="constrained")
            axes = figure.add_subplot()
            plot.draw(axes)
            _legend(figure, axes, plot.height)
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


def style(index: int) -> dict[str, Any]:
    """Each series has its own marker too, so that it survives printing in grey."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…", break_on_hyphens=False)


def key(axes: Axes, label: str, **look: Any) -> None:
    """Add an entry to the legend."""
    # Matplotlib leaves out a label that starts with an underscore.
    axes.add_line(Line2D([], [], label=f" {label}", **look))


def rule(axes: Axes, value: float, label: str, dashes: str, upright: bool = False) -> None:
    """A line across the plot, for the value in float or for the target."""
    if np.isfinite(value):
        line = axes.axvline if upright else axes.axhline
        line(value, color=INK, linestyle=dashes, linewidth=0.9, label=label, zorder=1)


def dodge(index: int, count: int, width: float) -> float:
    """How far to shift one of several series, so that equal values do not hide each other."""
    return (index - (count - 1) / 2) * width


def points(axes: Axes, x: Floats, y: Floats, hollow: Any, **look: Any) -> None:
    """Markers, of which the `hollow` ones stand for extrapolated results."""
    hollow = np.asarray(hollow, bool)
    axes.plot(x[~hollow], y[~hollow], linestyle="", zorder=3, **look)
    if hollow.any():
        axes.plot(x[hollow], y[hollow], linestyle="", zorder=3, markerfacecolor="white", **look)
        key(axes, "extrapolated", color=INK, marker="o", markerfacecolor="white", linestyle="")


def spaced(axes: Axes, values: Sequence[Any], label: Callable[[Any], str]) -> dict[Any, float]:
    """Put values along the x axis from 0 to 1: evenly if some are text, or else to scale.

    Numbers that span decades get a logarithmic scale, with zero set apart on its left.
    """
    distinct = list(dict.fromkeys(values))
    places = np.arange(len(distinct), dtype=float)
    if not any(isinstance(value, str) for value in distinct):
        distinct.sort()
        places = np.array(distinct, float)
        positive = places[places > 0]
        if places[0] >= 0 and len(positive) > 1 and positive[-1] >= 16 * positive[0]:
            logs = np.log10(positive)
            places = np.append([logs[0] - np.ptp(logs) / 3] * (len(places) - len(logs)), logs)
    places = (places - places[0]) / np.ptp(places) if len(places) > 1 else np.array([0.5])
    ticks = [0]
    for index in range(1, len(places)):
        if places[index] - places[ticks[-1]] >= 0.9 / _MOST_TICKS:
            ticks.append(index)
    room = max(8, 50 // len(ticks))
    axes.set_xticks(places[ticks], [wrapped(label(distinct[index]), room) for index in ticks])
    axes.set_xlim(-0.12, 1.12)
    return dict(zip(distinct, places.tolist(), strict=True))


def scale(axes: Axes, values: Any, direction: str, logarithmic: bool) -> None:
    """Grid the metric's axis. It may be `logarithmic`, and is if the values span decades."""
    finite = np.asarray(values, float)[np.isfinite(np.asarray(values, float))]
    axis = axes.xaxis if direction == "x" else axes.yaxis
    if logarithmic and len(finite) and 0 < 30 * finite.min() < finite.max():
        axes.set(**{f"{direction}scale": "log"})
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    axis.grid(True)


def rows(axes: Axes, names: Sequence[str]) -> None:
    """Name one row for each design, from the top down."""
    axes.set_yticks(range(len(names)), [wrapped(name, 24) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def rows_height(names: Sequence[str]) -> float:
    lines = max(wrapped(name, 24).count("\n") + 1 for name in names)
    return max(2.0, 0.7 + len(names) * max(0.42, 0.17 * lines))


def _legend(figure: Figure, axes: Axes, height: float) -> None:
    handles, labels = axes.get_legend_handles_labels()
    entries = {
        wrapped(label.strip(), 56): handle for handle, label in zip(handles, labels, strict=True)
    }
    if "extrapolated" in entries:
        entries["extrapolated"] = entries.pop("extrapolated")
    if entries:
        columns = max(1, min(4, 62 // (max(map(len, entries)) + 7)))
        lines = sum(label.count("\n") + 1 for label in entries)
        figure.set_figheight(height + 0.2 * -(-lines // columns) + 0.1)
        # A legend fills its columns first, and a reader goes along its rows.
        order = itertools.chain(*(list(entries)[start::columns] for start in range(columns)))
        shown = list(order)
        figure.legend(
            [entries[label] for label in shown],
            [f" {label}" for label in shown],
            loc="outside lower center",
            ncols=columns,
            handletextpad=0.3,
            columnspacing=1.2,
        )
