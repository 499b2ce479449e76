from pathlib import Path
from typing import Annotated

import typer

from hwsim.cli import common


def command(
    study: common.StudyFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write. By default, vectors/STUDY."),
    ] = None,
    design: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, every fixed-point design.")
    ] = None,
    chip: Annotated[int, typer.Option(metavar="K", help="The chip, with its faults.")] = 0,
    vectors: Annotated[
        int, typer.Option(metavar="N", help="The most input vectors for each layer.")
    ] = 1000,
    engine: common.Engine = "auto",
) -> None:
    """Write test vectors for RTL from a study's fixed-point designs.

    Each layer gets its weights, inputs and expected outputs as $readmemh files, and each design a
    manifest of their formats.
    """
    from hwsim.study.export import export

    rows = [
        (folder / layer["folder"], *(layer["parameters"][key] for key in _SIZES))
        for folder, manifest in export(study, out, design, chip, vectors, engine).items()
        for layer in manifest["layers"]
    ]
    common.show_table(["folder", *(key.lower() for key in _SIZES)], rows)


_SIZES = ("DELAYS", "INPUTS", "OUTPUTS", "VECTORS")
