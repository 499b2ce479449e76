"""Lay sections out as a page, and save their plots beside it."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwsim.study import folder as folders
from hwsim.study import tables
from hwsim.study.findings import Findings
from hwsim.study.report.plots import Drawing, Plot, render

MOST_ROWS = 200


@dataclass(frozen=True)
class Table:
    """Text, already formatted. A line break in a cell starts a smaller line, as for an interval."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """The columns after these hold numbers, and are set to the right."""
    folded: str = ""
    """If given, the table is hidden under this line until the reader opens it."""


@dataclass(frozen=True)
class Section:
    """Everything in it is shown as text, never as markup."""

    title: str
    paragraphs: Sequence[str] = ()
    plots: Sequence[Plot | Drawing] = ()
    tables: Sequence[Table] = ()


@cache
def templates() -> Environment:
    found = Environment(
        loader=PackageLoader("hwsim.study.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.globals["MOST_ROWS"] = MOST_ROWS
    return found


def write_page(
    folder: Path, title: str, subtitle: str, findings: Findings, sections: Sequence[Section]
) -> None:
    """Write `report.html`, and each plot in `plots/` as SVG, PDF and CSV."""
    pictures: dict[Plot | Drawing, dict[str, object]] = {}
    stems: set[str] = set()
    for plot in (plot for section in sections for plot in section.plots):
        stem = re.sub(r"[^a-z0-9]+", "-", plot.name.lower())[:80].strip("-") or "plot"
        stem += f"-{len(stems)}" * (stem in stems)
        stems.add(stem)
        svg, pdf = render(plot)
        folders.write(folder / "plots" / f"{stem}.svg", svg)
        folders.write(folder / "plots" / f"{stem}.pdf", pdf)
        if isinstance(plot, Plot):
            tables.save(folder / "plots" / f"{stem}.csv", [plot.data])
        wide = isinstance(plot, Drawing)
        pictures[plot] = {"stem": stem, "svg": base64.b64encode(svg).decode(), "wide": wide}
    parts = {"findings": findings, "sections": sections, "pictures": pictures}
    page = templates().get_template("report.html").render(title=title, subtitle=subtitle, **parts)
    folders.write(folder / "report.html", page)
