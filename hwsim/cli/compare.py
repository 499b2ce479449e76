from pathlib import Path
from typing import Annotated

import typer

from hwsim.cli import common


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of finished runs.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write a table and a report to this new folder."),
    ] = None,
) -> None:
    """Set finished runs side by side."""
    from hwsim.study.comparing import compare

    with common.stopping_cleanly():
        comparison = compare(runs, out)
    for title, table in comparison.side_by_side.items():
        common.show_table(table.headings, table.rows, title)
    for note in comparison.notes:
        typer.echo(note)
    if out is not None:
        typer.echo(f"\nThe report is {out / 'report.html'}")
