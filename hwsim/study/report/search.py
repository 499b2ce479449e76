"""The report of a search."""

import math
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from hwsim.study import statistics
from hwsim.study.budget.results import each
from hwsim.study.findings import Row
from hwsim.study.report import budget, plots
from hwsim.study.report.page import Section, Table, write_page
from hwsim.study.report.plots import Plot
from hwsim.study.search.results import SearchResults
from hwsim.study.search.walk import COSTS
from hwsim.study.wording import age, amount, count, names, number, percent, with_interval

_COLUMNS = tuple(COSTS.values())
_FAINT: Row = {"alpha": 0.25}
_HOLLOW: Row = {"markerfacecolor": "white"}
_MEETING = "winner", "fallback", "tied", "meets"


def write(results: SearchResults) -> None:
    study, found = results.study, results.budget
    sections = [_confirmation(results)] if results.confirmations else []
    sections.append(_search(results))
    if len(found):
        sections += [budget.section(study, *one, folded=True) for one in each(study, found)]
    sections.append(_method(results))
    noun = results.walk.keys.minimise
    tasks = "; ".join(dict.fromkeys(design.recipe.task.title for design in study.designs))
    subtitle = f"A search of {count(len(study.designs), 'design')} for the least {noun}."
    write_page(
        results.folder, study.title, f"{subtitle} Task: {tasks}.", results.findings, sections
    )


def _confirmation(results: SearchResults) -> Section:
    table, metric = results.confirmation, results.study.metrics[0]
    lines = [
        [
            f"{row['design']}\n{row['role']}: " + ", ".join(amount(row[c], c) for c in _COLUMNS),
            age(row["age_s"]),
            row["verdict"] or ("met" if row["yield"] == 1 else "failed"),
            _yield(row["passed"], row["chips"]),
            with_interval(row, "mean", 4),
            with_interval(row, "loss", 2),
        ]
        for row in table[table["metric"] == metric.name].to_dict("records")
    ]
    headings = ["design", "age", "target", "yield", metric.label, "loss against float"]
    caption = (
        "On test cases and chips that the search never saw. Under a figure is its 95% interval. "
        f"Float scores {number(table['float'].iloc[0])}."
    )
    return Section("Confirmation", tables=[Table(headings, lines, caption, text_columns=2)])


def _search(results: SearchResults) -> Section:
    study, table, cost = results.study, results.designs, results.walk.cost
    scored = table[table["chips"] > 0]
    cases = {scores.cases[0] for scores in results.walk.scores.values()} or {0}
    note = (
        f"The search scored {len(scored):,} of {count(len(table), 'design')}, on "
        f"{count(scored['chips'].sum(), 'chip')} in all, where a whole study takes "
        f"{len(table) * study.keys.chips:,}. It saw {count(max(cases), 'validation case')}: "
        f"{results.validated_on}."
    )
    drawn = []
    if len(data := scored[scored["loss"].abs() < math.inf]):
        allowed = {results.walk.standing(design).allowed for design in results.walk.scores}
        caption = (
            "Each design that was scored. A filled marker meets the target on validation, a hollow "
            "one does not, and a faint one was left because it is dearer."
        )
        draw = partial(_scatter, results, data, allowed.pop() if len(allowed) == 1 else math.nan)
        drawn.append(Plot("loss against cost", caption, data, draw, 3.3))
    drawn.append(_fates(table))
    leading = table["status"].isin(_MEETING) | table["design"].isin(d.name for d in results.nearest)
    tables = [
        _table(table[leading], cost, caption="Those that meet the target, and the closest others."),
        _table(scored, cost, folded="Every design that was scored, from the cheapest up"),
        _table(table[table["chips"] == 0], cost, folded="Every design that was not"),
    ]
    return Section("The search", [note], drawn, [one for one in tables if one.rows])


def _table(designs: pd.DataFrame, cost: str, caption: str = "", folded: str = "") -> Table:
    lines = [
        [row["design"], row["status"], row["reason"], amount(row[cost], cost)]
        for row in designs.to_dict("records")
    ]
    headings = ["design", "status", "on the validation cases", cost.partition("_")[0]]
    return Table(headings, lines, caption, 3, folded)


def _method(results: SearchResults) -> Section:
    given, keys = results.study.cost, results.walk.keys
    skips = (
        " A design is skipped if one that differs only by more bits, levels or light is hopeless: "
        "its mean chip misses by more than a standard error."
    )
    notes = [
        "Every design is priced on one chip. They are then scored from the cheapest up, and each "
        f"is dropped once too many chips have failed.{skips * keys.monotonic}",
        f"Costs are for one inference, from generic constants. Designs within {given.error:g} "
        f"times of each other are tied, or within {given.error_within_kind:g} times if they are of "
        f"one kind. In the winner's own sweep only the next {keys.ties} are tried as ties.",
    ]
    if keys.per_layer:
        notes.append(
            f"Each layer's {names(list(keys.per_layer))} came down from the finest values, one "
            "step at a time. No further step keeps the target, but a cheaper mixture may exist. "
            "A design's name lists them in the order of the layers, and designs.csv by name."
        )
    if len(results.budget):
        notes.append(f"The budgets are on the validation cases. {budget.METHOD}")
    return Section("How this was found", notes)


def _yield(passed: float, chips: int) -> str:
    low, high = statistics.yield_bounds(passed, chips)
    return f"{percent(passed / chips)}\n{percent(low, 'down')} to {percent(high, 'up')}"


def _scatter(results: SearchResults, data: pd.DataFrame, allowed: float, axes: Axes) -> None:
    cost = results.walk.cost
    for index, (family, own) in enumerate(data.groupby("hardware", sort=False)):
        look, meets = plots.style(index), own["status"].isin(_MEETING)
        left = own["status"] == "dearer"
        for rows, way in [(left, _FAINT), (~meets & ~left, _HOLLOW), (meets, {})]:
            axes.plot(own[cost][rows], own["loss"][rows], linestyle="", **look, **way)
        if index < 2 * len(plots.COLOURS):
            plots.key(axes, str(family), linestyle="", **look)
    for status, ring in [("winner", "o"), ("fallback", "s")]:
        if len(own := data[data["status"] == status]):
            look = {"color": plots.INK, "markerfacecolor": "none", "markersize": 11}
            axes.plot(own[cost], own["loss"], ring, label=status, **look)
    plots.rule(axes, allowed, "largest loss that passes", "--")
    if 0 < 10 * allowed < data["loss"].max():  # linear up to the target, so that zero has a place
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(allowed)), linscale=0.6)
        axes.yaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.07)
    axes.autoscale_view()
    span = data[cost].max() / data[cost].min()
    if span > 4:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 50 else (1,), numticks=7))
        axes.xaxis.set_minor_formatter("")
    else:
        axes.locator_params("x", nbins=4)
    axes.xaxis.set_major_formatter(lambda value, _: amount(value, cost, 3))
    label = results.study.metrics[0].label
    axes.set(xlabel=results.walk.keys.minimise, ylabel=plots.wrapped(f"mean loss of {label}", 36))
    axes.grid(True)


def _fates(table: pd.DataFrame) -> Plot:
    status = table["status"].where(~table["status"].isin(_MEETING), "meets")
    data = pd.crosstab(table["hardware"], status).reindex(table["hardware"].unique()[:24])
    order = ["skipped", "misses", "undecided", "meets", "dearer", "too slow", "unpriced", "error"]
    colours = [plots.COLOURS[k] for k in (4, 1, 3, 0)] + ["#c9ced4", *plots.COLOURS[5:]]

    def draw(axes: Axes) -> None:
        start = 0 * data.sum(axis=1)
        for name, colour in zip(order, colours, strict=True):
            if name in data:
                axes.barh(range(len(data)), data[name], 0.6, start, color=colour, label=name)
                start += data[name]
        plots.rows(axes, data.index.tolist())
        axes.locator_params("x", integer=True)
        axes.set_xlabel("designs")
        axes.xaxis.grid(True)

    caption = "What became of the designs. A dearer one did not need to be scored."
    height = max(3.3, plots.rows_height(data.index.tolist()))
    return Plot("fates", caption, data.reset_index(), draw, height)
