from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hwsim.cli import common
from hwsim.errors import InputError, at, unknown


class Action(StrEnum):
    TUNE = "tune"
    EXPORT = "export"


def command(
    action: Annotated[Action, typer.Argument(metavar="tune|export")],
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", help="The study to export.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="export: the new folder to write.")
    ] = None,
    hardware: Annotated[
        str | None, typer.Option(metavar="NAME", help="export: only this [hardware.NAME].")
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="tune: a number or name from `hwsim devices`."),
    ] = None,
) -> None:
    """Tune the kernels for a device, or export a study's kernels for an FPGA."""
    if action is Action.TUNE:
        if (study, out, hardware) != (None, None, None):
            raise InputError("`hwsim kernels tune` takes only --device")
        _tune(device)
    elif study is None or out is None or device is not None:
        raise InputError("use: hwsim kernels export STUDY.toml --out DIR [--hardware NAME]")
    else:
        _export(study, out, hardware)


def _tune(device: str | None) -> None:
    from hwsim.engines.opencl.tuning import tune

    rows = [
        [
            trial.work,
            " × ".join(map(str, trial.variant)),
            "" if trial.problem else f"{1e3 * trial.seconds:.3g} ms",
            f"rejected: {trial.problem}" if trial.problem else "chosen" * trial.chosen,
        ]
        for trial in tune(device)
    ]
    if rows:
        common.show_table(["work", "tiling", "time", ""], rows)
    else:
        typer.echo("The FPGA kernels have no variants to choose among.")


def _export(path: Path, out: Path, hardware: str | None) -> None:
    from hwsim.engines.opencl.export import export
    from hwsim.study import evaluate, load, train

    study = load(path)
    designs = [design for design in study.designs if hardware in (None, design.family)]
    if not designs:
        with at(study.source):
            raise unknown("hardware", hardware, {design.family for design in study.designs})
    with common.stopping_cleanly(), export(out) as sources:
        for design in designs:
            with at(f"{study.source}: hardware.{design.family}"):
                learns = design.training == "on-chip"
                trained = None if learns else train(study, design, engine="numpy")
                evaluate(study, design, range(min(study.keys.chips, 2)), trained, engine="opencl")
    typer.echo(
        f"Wrote {len(sources)} programs to {out}. {out / 'README.md'} says how to compile them."
    )
