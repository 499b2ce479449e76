from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from hwsim.errors import InputError


def command(
    study: Annotated[
        Path, typer.Argument(metavar="[STUDY.toml]", help="The file to write.")
    ] = Path("study.toml"),
) -> None:
    """Write a commented study to start from."""
    template = (files("hwsim.study") / "template.toml").read_bytes()
    study = study / "study.toml" if study.is_dir() else study
    try:
        with study.open("xb") as file:
            file.write(template)
    except FileExistsError:
        raise InputError(f"{study} exists already. Give another name.") from None
    except OSError as error:
        raise InputError(f"cannot write {study}: {error.strerror}") from None
    typer.echo(f"Wrote {study}. Edit it, then try `hwsim check {study}` and `hwsim run {study}`.")
