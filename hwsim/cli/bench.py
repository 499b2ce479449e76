from pathlib import Path
from typing import Annotated

import typer

from hwsim.cli import common


def command(
    engine: common.Engine = "auto",
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="A number or name from `hwsim devices`.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer and shorter jobs.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the times and the roofline: .svg, .png or .pdf."),
    ] = None,
) -> None:
    """Time the kernels against NumPy and SciPy on this machine."""
    from hwsim import bench

    timed = bench.run(engine=engine, quick=quick, device=device)
    rows = [
        [
            row.job,
            row.shape,
            f"{1e3 * row.seconds:.3g} ms",
            row.baseline,
            f"{1e3 * row.baseline_seconds:.3g} ms",
            f"{row.ratio:.2f}",
        ]
        for row in timed
    ]
    common.show_table(["job", "shape", "hwsim", "baseline", "its time", "ratio of times"], rows)
    if plot is not None:
        bench.plot(timed, plot, device)
