"""Arguments and output that several commands share."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hwsim.errors import InputError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder to write. By default, results/STUDY."),
]
Engine = Annotated[str, typer.Option(metavar="NAME", help="auto, numpy or opencl.")]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="An OpenCL device: a number or name from `hwsim devices`."),
]
Workers = Annotated[int, typer.Option(metavar="N", help="How many processes share the work.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def use_device(device: str | None, engine: str, scheduler: str | None = None) -> None:
    """Every engine of this process and of its workers reads the variable."""
    if device is None:
        return
    if engine == "numpy":
        raise InputError("--device picks an OpenCL device, and --engine numpy uses none")
    if scheduler is not None:
        raise InputError("--device does not reach a cluster: set HWSIM_DEVICE on its workers")
    os.environ["HWSIM_DEVICE"] = device


def complain(message: object) -> None:
    typer.echo(f"hwsim: {message}", err=True)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """For long commands: a full disk, a full memory or Ctrl-C is one message."""
    from hwsim.study import RunError

    try:
        yield
    except RunError as error:
        complain(error)
        raise typer.Exit(1) from None
    except MemoryError as error:
        complain(f"there is not enough memory. {error}")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        complain("interrupted. The same command continues from the finished blocks.")
        raise typer.Exit(130) from None


def conclude(results: Any) -> None:
    """Say what a study found, and show in the exit status whether a design failed."""
    typer.echo(f"{results.findings}\n\nThe report is {results.folder / 'report.html'}")
    if results.failures:
        raise typer.Exit(2 if all(one.bad_input for one in results.failures.values()) else 1)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240  # so that a row stays on one line for grep
    columns = (Column(name, overflow="fold", no_wrap=not n) for n, name in enumerate(headings))
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    if title:
        console.print(title, style="bold underline")
    console.print(table, "")
