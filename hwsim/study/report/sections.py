"""The parts of a study's report, in order."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from hwsim.study.findings import Row, requirement
from hwsim.study.report import costs, populations, trends
from hwsim.study.report.page import Section, Table, write_page
from hwsim.study.report.plots import Drawing
from hwsim.study.results import Results
from hwsim.study.wording import age, count, interval, number, percent, when, with_interval

MOST_SWEEP_PLOTS = 24
_CLIPS = ("clipped_", "_overflows")


def overview(results: Results) -> Section:
    study = results.study
    tables = [summary_table(results, index) for index in range(len(study.metrics))]
    return Section(f"Each design, {when(study.ages_s[-1])}", tables=tables)


def summary_table(results: Results, index: int) -> Table:
    study, metric = results.study, results.study.metrics[index]
    columns: dict[str, Callable[[Row], str]] = {"design": _design}
    if study.target and index == 0:
        if study.target.required_yield:
            columns["target"] = _verdict
        columns["yield"] = _yield
    columns |= {
        f"mean {metric.label}": lambda row: with_interval(row, "mean"),
        "loss against float": lambda row: with_interval(row, "loss", 2),
        "worst chip": lambda row: number(row["min" if metric.higher_is_better else "max"]),
    }
    rows = [row for row in _rows(results, index) if row["age_s"] == study.ages_s[-1]]
    caption = "Under a figure is its 95% interval, unless that is too narrow to show." * (not index)
    if len({row["float"] for row in rows}) == 1:
        trivial = results.designs[0].recipe.task.trivial(metric.name)
        caption += f" Float scores {number(rows[0]['float'])}"
        caption += (
            f", and a trivial method {number(trivial)}." if rows[0]["test_cases"] > 1 else "."
        )
    else:
        columns["in float"] = lambda row: number(row["float"])
    return _table(columns, rows, caption=caption)


def trend(results: Results) -> Section:
    study = results.study
    plots = []
    for metric in study.metrics:
        if len(study.ages_s) > 1:
            plots.append(trends.against_age(results, metric))
            if metric is study.metrics[0] and not metric.finish:
                plots.append(trends.loss_against_age(results, metric))
        plots.append(populations.spread(results, metric))
        if study.target and metric is study.metrics[0]:
            plots.append(populations.yields(results))
    notes = []
    if study.target:
        notes.append(
            f"The target is {requirement(results)}. Each bound on a yield is exact and holds with "
            "95% confidence. A required yield is met only if the lower bound reaches it, and has "
            "failed only if the upper bound falls short."
        )
    return Section(
        "Over time and over chips" if len(study.ages_s) > 1 else "Over chips", notes, plots
    )


def swept(results: Results) -> Section | None:
    makers = [make for m in results.study.metrics for make in trends.against_keys(results, m)]
    if not makers:
        return None
    note = "Chip k is the same chip at every point, so the differences are the design's."
    if len(makers) > MOST_SWEEP_PLOTS:
        note += f" These are the first {MOST_SWEEP_PLOTS} of {len(makers)} plots."
    return Section("Along each sweep", [note], [make() for make in makers[:MOST_SWEEP_PLOTS]])


def response(results: Results) -> Section | None:
    plots = list(trends.responses(results))
    return Section("Frequency response", plots=plots) if plots else None


def certainty(results: Results) -> Section:
    study, task = results.study, results.designs[0].recipe.task
    columns: dict[str, Callable[[Row], str]] = {
        "design": _design,
        "mean": lambda row: number(row["mean"]),
        "from the chips": lambda row: interval(row["chips_low"], row["chips_high"]),
        "from the test set": lambda row: interval(row["test_set_low"], row["test_set_high"]),
    }
    if study.keys.repeats > 1:
        columns["from training"] = lambda row: interval(row["training_low"], row["training_high"])
    columns["spread (s.d.)"] = lambda row: with_interval(row, "std", 2)
    last = [row for row in _rows(results, 0) if row["age_s"] == study.ages_s[-1]]
    note = (
        f"A mean is uncertain because it rests on {count(study.keys.chips, 'chip')} and on "
        f"{count(last[0]['test_cases'], 'test case')}. More chips narrow only the first interval."
    )
    if last[0]["test_cases"] == 1:
        note = "Each chip gives one figure, so the uncertainty is from the chips alone."
    elif task.ordered:
        note += " The cases are steps of one series, so they are counted in long batches."
    if study.keys.repeats == 1:
        note += " The intervals hold for this one network."
    label, moment = study.metrics[0].label, when(study.ages_s[-1])
    tables = [_table(columns, last, caption=f"95% intervals of the mean {label}, {moment}.")]
    table = results.comparisons
    final = (table["age_s"] == study.ages_s[-1]) & (table["metric"] == study.metrics[0].name)
    if pairs := table[final].to_dict("records"):
        columns = {
            "design": lambda row: row["design"],
            "behind by": lambda row: number(row["behind"], 2),
            "95% interval": lambda row: interval(row["behind_low"], row["behind_high"], 2),
            "clearly behind": lambda row: "yes" if row["clear"] else "no",
        }
        caption = (
            f"Each design against {pairs[0]['best']}, which has the best mean. They are paired "
            "chip by chip and case by case, which is sharper than comparing the intervals above."
        )
        tables.append(_table(columns, pairs, caption=caption))
    if len(study.ages_s) > 1:
        columns = {"design": _design, "age": lambda row: age(row["age_s"])}
        columns |= {
            "metric": lambda row: row["metric"],
            "mean": lambda r: with_interval(r, "mean"),
        }
        if study.target:
            columns |= {"yield": _yield, "target": _verdict}
        every = results.summary.to_dict("records")
        tables.append(_table(columns, every, text_columns=3, folded="Every age"))
    return Section("How sure this is", [note], tables=tables)


def clipping(results: Results) -> Section:
    events = results.events
    kinds = [e for e in events["event"].unique() if e.startswith(_CLIPS) or e.endswith(_CLIPS)]
    counted = events[
        (events["stage"] == "programming") | (events["age_s"] == results.study.ages_s[-1])
    ]
    clips = counted[counted["event"].isin(kinds)]
    if clips.empty:
        early = events["event"].isin(kinds).any()
        note = "Values were clipped only at earlier ages: see events.csv." if early else ""
        return Section("Clipped values", [note or "No weight, input or output was clipped."])
    totals = counted.groupby(["design", "layer", "event"])["per_chip"].sum().to_dict()
    rows = [
        [
            design,
            layer,
            *(_amount(totals.get((design, layer, e), 0)) for e in ["forward_reads", *kinds]),
        ]
        for design, layer in dict.fromkeys(zip(clips["design"], clips["layer"], strict=True))
    ]
    note = (
        "Values that did not fit their range, on an average chip, in programming or learning and "
        f"in the test {when(results.study.ages_s[-1])}. A calibrated range clips a few by design; "
        "many mean that it is too narrow."
    )
    headings = ["design", "layer", "vectors read", *(kind.replace("_", " ") for kind in kinds)]
    return Section("Clipped values", [note], tables=[Table(headings, rows, text_columns=2)])


def devices(results: Results) -> Section | None:
    """Any part of a design that can `plot` itself, such as a cell made from measurements."""
    found: dict[str, Drawing] = {}
    for design in results.designs:
        for key, part in design.hardware:
            if hasattr(part, "plot") and (file := getattr(part, "file", key)) not in found:
                caption = f"The {key} of {design.family}: its model, over {Path(file).name}."
                found[file] = Drawing(f"{key} of {design.family}", caption, part.plot)
    drawings = list(found.values())[:MOST_SWEEP_PLOTS]
    return Section("Measured devices", plots=drawings) if drawings else None


def setup(results: Results) -> Section:
    study, versions = results.study, results.setting["versions"]
    tasks = dict.fromkeys(design.recipe.task for design in study.designs)
    device = f", with {results.setting['device']}" if results.setting["device"] else ""
    notes = [
        *dict.fromkeys(f"Data: {task.credit}" for task in tasks if task.credit),
        f"Seed {study.keys.seed}, on the {results.setting['engine']} engine{device}. "
        + ", ".join(f"{name} {version}" for name, version in versions.items())
        + ". Each plot is in plots/ as SVG and PDF, with its data.",
    ]
    rows = [
        [name, *(", ".join(islice(_settings(keys[part]), 60)) for part in ("hardware", "model"))]
        for name, keys in study.resolved["designs"].items()
    ]
    table = Table(["design", "hardware", "model"], rows, text_columns=3, folded="Every setting")
    return Section("What was run", notes, tables=[table])


SECTIONS: list[Callable[[Results], Section | None]] = [
    overview,
    response,
    trend,
    swept,
    costs.section,
    certainty,
    clipping,
    devices,
    setup,
]


def write(results: Results) -> None:
    study = results.study
    sections = [section for make in SECTIONS if (section := make(results)) is not None]
    tasks = "; ".join(dict.fromkeys(design.recipe.task.title for design in study.designs))
    size = f"{count(len(study.designs), 'design')}, {count(study.keys.chips, 'chip')} of each"
    repeats = f", trained {study.keys.repeats} times" * (study.keys.repeats > 1)
    subtitle = f"{size}{repeats}. Task: {tasks}."
    write_page(results.folder, study.title, subtitle, results.findings, sections)


def _rows(results: Results, index: int) -> list[Row]:
    table = results.summary
    return table[table["metric"] == results.study.metrics[index].name].to_dict("records")


def _table(columns: Mapping[str, Callable[[Row], str]], rows: list[Row], **options: Any) -> Table:
    return Table(
        list(columns), [[cell(row) for cell in columns.values()] for row in rows], **options
    )


def _design(row: Row) -> str:
    notes = ["extrapolated"] * row["extrapolated"]
    notes += [f"{count(row['failed_chips'], 'chip')} failed"] * (row["failed_chips"] > 0)
    return f"{row['design']}\n{', '.join(notes)}"


def _yield(row: Row) -> str:
    if math.isnan(row["yield"]):
        return "–"
    bounds = f"{percent(row['yield_low'], 'down')} to {percent(row['yield_high'], 'up')}"
    return f"{percent(row['yield'])}\n{bounds}"


def _verdict(row: Row) -> str:
    return row["verdict"] if isinstance(row["verdict"], str) else "–"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _settings(keys: Mapping[str, Any], path: str = "") -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{path}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value)
            yield f"{path}{key} = {text[:60]}{'…' * (len(text) > 60)}"
