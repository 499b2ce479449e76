"""Set finished runs side by side."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hwsim.data.tables import existing
from hwsim.errors import InputError
from hwsim.study import tables
from hwsim.study.findings import Findings
from hwsim.study.folder import differences, identity, read_record
from hwsim.study.report import Plot, Section, Table, plots, write_page
from hwsim.study.wording import age, count, interval, names, number, percent

_NUMBERS = ["age_s", "mean", "mean_low", "mean_high", "yield"]
_NAMES = ["hardware", "design"]
_TEXTS = [*_NAMES, "metric", "verdict"]
_MOST_PLOTTED = 24


@dataclass(frozen=True, eq=False)
class Comparison:
    summary: pd.DataFrame
    """The runs' summaries, one under another, with a first column `run`."""
    side_by_side: dict[str, Table]
    """For each metric, a row for each design and age, and a column for each run."""
    notes: list[str]
    """How the runs differ."""


def compare(
    runs: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str] | None = None
) -> Comparison:
    """Compare the folders of finished runs. With `out`, also write a table and a report there."""
    folders = {str(Path(run)): Path(run) for run in runs}
    if len(folders) < 2:
        raise InputError("name at least two different folders to compare")
    if len({folder.name for folder in folders.values()} - {""}) == len(folders):
        folders = {folder.name: folder for folder in folders.values()}
    records = {run: _finished(folder) for run, folder in folders.items()}
    summary = pd.concat(
        {run: _summary(folders[run], records[run]) for run in folders}, names=["run"]
    )
    summary = summary.reset_index("run").reset_index(drop=True)
    metrics = {str(name): rows for name, rows in summary.groupby("metric", sort=False)}
    found = Comparison(
        summary,
        {name: _side_by_side(rows, list(folders)) for name, rows in metrics.items()},
        list(_notes(records)),
    )
    if out is not None:
        if Path(out).exists() and (Path(out).is_file() or any(Path(out).iterdir())):
            raise InputError(f"{out} is not a new or empty folder")
        sections = [
            Section(name, plots=[_plot(name, rows)], tables=[found.side_by_side[name]])
            for name, rows in metrics.items()
        ]
        titles = "; ".join(f"{run}: {record.get('title')}" for run, record in records.items())
        shared = int((summary.groupby("design")["run"].nunique() == len(folders)).sum())
        headline = f"These {len(folders)} runs have {count(shared, 'design')} in common."
        tables.save(Path(out, "summary.csv"), [summary])
        write_page(
            Path(out),
            "Runs side by side",
            titles,
            Findings([headline, *found.notes], {}, []),
            sections,
        )
    return found


def _finished(folder: Path) -> dict[str, Any]:
    record = read_record(folder)
    for command in {"faults", "search", "budget"} & record["study"].keys():
        raise InputError(
            f"{folder}: `hwsim {command}` wrote this, and only folders of `hwsim run` are compared"
        )
    if record["status"] != "finished":
        raise InputError(f"{folder}: this run has not finished. Its own command continues it.")
    return record


def _summary(folder: Path, record: dict[str, Any]) -> pd.DataFrame:
    file = existing(folder / "summary.csv")
    types = dict.fromkeys(_NUMBERS, "float64") | dict.fromkeys(_TEXTS, "str")
    try:
        table = pd.read_csv(file, dtype=types, keep_default_na=False, na_values=[""])
        study = record["study"]
        designs = study["designs"].keys() - record.get("failures", {}).keys()
        whole = len(table) == len(designs) * len(study["ages"]) * len(study["metrics"])
        whole &= file.read_bytes().endswith(b"\n")
        if not whole or table[[*types, "extrapolated"]]["extrapolated"].dtype != bool:
            raise ValueError("it is cut short")
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{file}: this is not as hwsim wrote it ({error}). The run's command writes it again."
        ) from None
    table[_NAMES] = table[_NAMES].map(tables.as_written)
    return table


def _side_by_side(rows: pd.DataFrame, runs: list[str]) -> Table:
    cells: dict[tuple[str, float], dict[str, str]] = {}
    for row in rows.to_dict("records"):
        details = [interval(row["mean_low"], row["mean_high"])]
        details += [f"yield {percent(row['yield'])}"] * (not np.isnan(row["yield"]))
        details += [row["verdict"]] * isinstance(row["verdict"], str)
        details += ["extrapolated"] * row["extrapolated"]
        cell = f"{number(row['mean'])}\n{', '.join(details)}"
        cells.setdefault((row["design"], row["age_s"]), {})[row["run"]] = cell
    order = {design: index for index, design in enumerate(dict.fromkeys(rows["design"]))}
    lines = [
        [design, age(age_s), *(cells[design, age_s].get(run, "–") for run in runs)]
        for design, age_s in sorted(cells, key=lambda place: (order[place[0]], place[1]))
    ]
    return Table(["design", "age", *runs], lines, "Means, with their 95% intervals.", 2)


def _notes(records: dict[str, dict[str, Any]]) -> Iterator[str]:
    (first, base), *others = records.items()
    for run, record in others:
        changes = list(differences(identity(base), identity(record)))
        yield f"From {first} to {run}, " + (
            f"the changes are in {names(changes, room=400)}." if changes else "nothing changes."
        )
        if any(base["study"].get(key) != record["study"].get(key) for key in ("data", "seed")):
            yield f"So {run} may be scored on other test cases than {first}."
    yield "No winner is named, since runs are not paired. For that, put the designs in one study."


def _plot(metric: str, rows: pd.DataFrame) -> Plot:
    last = rows[rows["age_s"] == rows.groupby("run")["age_s"].transform("max")]
    designs = list(dict.fromkeys(last["design"]))[:_MOST_PLOTTED]
    data = last.loc[last["design"].isin(designs), ["run", "design", *_NUMBERS, "extrapolated"]]
    caption = f"Mean {metric} at the last age of each run, with 95% intervals."
    return Plot(
        metric, caption, data, partial(_draw, metric, data, designs), plots.rows_height(designs)
    )


def _draw(metric: str, data: pd.DataFrame, designs: list[str], axes: Axes) -> None:
    runs = data.groupby("run", sort=False)
    for index, (run, one) in enumerate(runs):
        look, shift = plots.style(index), plots.dodge(index, len(runs), 0.6 / len(runs))
        at = np.array([designs.index(design) for design in one["design"]]) + shift
        axes.hlines(at, one["mean_low"], one["mean_high"], look["color"])
        plots.key(axes, f"{run}, at {age(one['age_s'].iloc[0])}", **look)
        plots.points(axes, one["mean"].to_numpy(), at, one["extrapolated"], **look)
    plots.rows(axes, designs)
    axes.xaxis.grid(True)
    axes.set_xlabel(metric)
