"""The report of fault campaigns: rates first, then criticality."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hwsim.study.faults.results import FaultResults
from hwsim.study.findings import Row, requirement
from hwsim.study.report import criticality, plots
from hwsim.study.report.page import Section, Table, write_page
from hwsim.study.report.plots import Plot
from hwsim.study.wording import count, interval, number, percent, when

MOST_SERIES = 6
MOST_MAPPED = 12


def write(results: FaultResults) -> None:
    study, sections = results.plan.study, []
    if len(results.lead):
        sections.append(_against_rate(results))
    if results.singles:
        sections.append(_single_faults(results))
    for (design, _), one in list(results.singles.items())[:MOST_MAPPED]:
        sections.append(criticality.section(design.name, one))
    subtitle = f"Fault campaigns. {study.designs[0].recipe.task.title}."
    write_page(results.folder, study.title, subtitle, results.findings, sections)


def _against_rate(results: FaultResults) -> Section:
    study, metric = results.plan.study, results.plan.study.metrics[0]
    table = results.lead[results.lead["age_s"] == study.ages_s[-1]]
    series = [found for _, found in table.groupby(["design", "fault"], sort=False)]
    notes = [
        f"Each rate is tried on the same {count(study.keys.chips, 'chip')}, and a higher rate only "
        "adds faults. An answer that is not finite counts as wrong, and stays in the mean."
    ]
    required = study.target.required_yield if study.target else None
    figures: list[tuple[str, str, str, float | None]]
    figures = [("mean", f"Mean {metric.label}, with its 95% interval", metric.label, None)]
    if table["yield"].notna().any():
        notes.append(
            f"The target is {requirement(results.points)}. Each bound on a yield is exact and "
            "holds with 95% confidence. A rate is tolerated if the lower bound reaches the "
            "required yield at that rate and at every lower one."
        )
        figures.append(("yield", "Yield, with its bounds", "yield", required))
    drawn = [
        Plot(
            f"{column} against rate",
            f"{caption}, {when(study.ages_s[-1])}.",
            pd.concat(some)[["design", "fault", "rate", column, f"{column}_low", f"{column}_high"]],
            partial(_draw, some, column, label, rule),
        )
        for some in (series[at : at + MOST_SERIES] for at in range(0, len(series), MOST_SERIES))
        for column, caption, label, rule in figures
    ]
    headings = ["design", "fault", "rate", "faults per chip", f"mean {metric.label}", "yield"]
    rows = [_point(row) for row in table.to_dict("records")]
    tables = [Table([*headings, "target"], rows, text_columns=2, folded="Every rate")]
    if len(results.tolerated):
        headings = ["design", "fault", "age", "sites", "tolerated rate", "faults per chip"]
        rows = [_limit(row) for row in results.tolerated.to_dict("records")]
        tables.insert(0, Table([*headings, "fails at"], rows, text_columns=3))
    return Section("Against the fault rate", notes, drawn, tables)


def _draw(series: list[pd.DataFrame], y: str, label: str, rule: float | None, axes: Axes) -> None:
    places = plots.spaced(axes, [rate for one in series for rate in one["rate"]], "{:g}".format)
    for index, one in enumerate(series):
        x, look = one["rate"].map(places).to_numpy(), plots.style(index)
        low, middle, high = (one[f"{y}{end}"].to_numpy(float) for end in ("_low", "", "_high"))
        axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
        axes.plot(x, middle, color=look["color"])
        plots.points(axes, x, middle, one["extrapolated"], **look)
        plots.key(axes, f"{one['design'].iloc[0]}: {one['fault'].iloc[0]}", **look)
        if (lost := ~np.isfinite(middle)).any():
            edge = axes.get_xaxis_transform()
            axes.plot(
                x[lost],
                np.ones(lost.sum()),
                "x",
                color=look["color"],
                transform=edge,
                clip_on=False,
            )
            plots.key(axes, "not finite", color=plots.INK, marker="x", linestyle="")
    plots.scale(axes, np.concatenate([one[y] for one in series]), "y", y == "mean")
    if y == "yield":
        axes.yaxis.set_major_formatter("{x:.0%}")
    if rule:
        plots.rule(axes, rule, "required", "--")
    axes.set(xlabel="fault rate, per site", ylabel=label)


def _rate(rate: float) -> str:
    return "–" if np.isnan(rate) else f"{rate:g}"


def _point(row: Row) -> list[str]:
    bounds = f"\n{percent(row['yield_low'], 'down')} to {percent(row['yield_high'], 'up')}"
    return [
        row["design"],
        row["fault"],
        _rate(row["rate"]),
        number(row["faults_per_chip"], 3),
        f"{number(row['mean'])}\n{interval(row['mean_low'], row['mean_high'])}",
        percent(row["yield"]) + ("" if np.isnan(row["yield"]) else bounds),
        row["verdict"] if isinstance(row["verdict"], str) else "–",
    ]


def _limit(row: Row) -> list[str]:
    return [
        *(row["design"], row["fault"], when(row["age_s"]), f"{row['sites']:,}"),
        _rate(row["tolerated_rate"]),
        number(row["faults_per_chip"], 3),
        _rate(row["failing_rate"]),
    ]


def _single_faults(results: FaultResults) -> Section:
    keys, study = results.plan.keys, results.plan.study
    rows = [
        [design.name, fault, f"{one.site_count:,}", *criticality.cells(row, one.exhaustive)]
        for (design, fault), one in results.singles.items()
        for row in one.criticality("network").to_dict("records")
    ]
    notes = [
        f"Each injection gives chip {keys.chip} one more fault, {when(study.ages_s[-1])}. It is "
        "masked if every answer stays as it was, non-finite if an answer is lost, and otherwise "
        f"silently wrong. An answer that is a number may move by {keys.tolerance:g} of "
        "the answers' root mean square. A fault that is not masked is critical. Where the sites "
        "were sampled, its 95% interval is under it.",
        "injections.csv lists them all, and hwsim faults --replay repeats one by its number.",
    ]
    if len(results.singles) > MOST_MAPPED:
        notes.append(f"The first {MOST_MAPPED} are mapped below, and all in criticality.csv.")
    table = Table(["design", "fault", "sites", *criticality.HEADINGS], rows, text_columns=2)
    return Section("Single faults", notes, tables=[table])
