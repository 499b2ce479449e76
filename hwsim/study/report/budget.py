"""Error budgets as plots and tables."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hwsim.study.budget.results import BudgetResults, each, limits, ranked, total
from hwsim.study.budget.switching import REST
from hwsim.study.findings import Row
from hwsim.study.report import plots
from hwsim.study.report.page import Section, Table, write_page
from hwsim.study.report.plots import COLOURS, Plot
from hwsim.study.study import Study
from hwsim.study.wording import count, number, when, with_interval

METHOD = (
    "Each effect and each layer is switched on alone, in otherwise ideal hardware, and then off "
    "alone, in the whole design. Both are paired chip by chip and case by case. The parts need not "
    "add up to the total: a network bears small errors, so causes that do little alone can do "
    "much together, and one large error hides the others."
)
_WAYS = {"alone": "lost with this alone", "removed": "regained without it"}
_MOST_BARS = 24


def write(results: BudgetResults) -> None:
    study = results.study
    sections = [section(study, *one) for one in each(study, results.budget)]
    tasks = "; ".join(dict.fromkeys(design.recipe.task.title for design in study.designs))
    subtitle = f"Error budgets, on {count(study.keys.chips, 'chip')}. Task: {tasks}."
    sections.append(Section("How to read a budget", [METHOD]))
    write_page(results.folder, study.title, subtitle, results.findings, sections)


def section(study: Study, design: str, rows: pd.DataFrame, folded: bool = False) -> Section:
    """One design's budget, from its rows for one age and metric."""
    label, whole = study.metrics[0].label, total(rows)
    drawn, lines = [], [["total", *_cells(whole)]]
    for by in ("effect", "layer"):
        found = ranked(rows, by)
        lines += [[by, *_cells(row)] for row in found]
        if len(found) > (by == "layer") and any(row[way] for row in found for way in _WAYS):
            data = pd.DataFrame(found[:_MOST_BARS])
            caption = f"By {by}, with 95% intervals."
            caption += f" These are the largest {_MOST_BARS}." * (len(found) > _MOST_BARS)
            draw = partial(_bars, data, whole["alone"], label)
            height = plots.rows_height(data["cause"].tolist())
            drawn.append(Plot(f"budget by {by} {design}", caption, data, draw, height))
    lines.append(["rest", *_cells(total(rows, REST))])
    caption = (
        f"The loss of {label} {when(whole['age_s'])}, on {count(whole['chips'], 'chip')}. "
        "Under a figure is its 95% interval."
    )
    table = Table(["by", "cause", *_WAYS.values()], lines, caption, 2, "The figures" * folded)
    return Section(f"Error budget of {design}", [limits(rows)], drawn, [table])


def _cells(row: Row) -> list[str]:
    notes = [f"on top of {row['needs']}"] * bool(row["needs"])
    notes += [f"regained once {row['needed_by']} is off"] * bool(row["needed_by"])
    if row["by"] == "total" and row["cause"] == REST:
        return ["every effect off\nagainst float", with_interval(row, "alone", 2), "–"]
    return [f"{row['cause']}\n{', '.join(notes)}", *(with_interval(row, way, 2) for way in _WAYS)]


def _bars(data: pd.DataFrame, whole: float, label: str, axes: Axes) -> None:
    for index, (way, name) in enumerate(_WAYS.items()):
        at = np.arange(len(data)) + plots.dodge(index, len(_WAYS), 0.36)
        mean, low, high = (data[way + end].to_numpy(float) for end in ("", "_low", "_high"))
        finite = np.isfinite(mean)
        axes.barh(at, np.where(finite, mean, 0), 0.34, color=COLOURS[4 * index], label=name)
        axes.hlines(at[finite], low[finite], high[finite], color=plots.INK, linewidth=0.7)
        for place, value in zip(at[~finite], mean[~finite], strict=True):
            axes.text(0, place, f" {number(value)}", va="center", size=8)
    axes.axvline(0, color=plots.INK, linewidth=0.6)
    plots.rule(axes, whole, "all together", "--", upright=True)
    plots.rows(axes, data["cause"].tolist())
    axes.set_xlabel(plots.wrapped(f"loss of {label}", 44))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.grid(True)
