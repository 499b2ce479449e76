"""The `hwsim` command. Each subcommand is a module with a function named `command`.

Those modules import the rest of hwsim inside that function, so that `--help` is quick.
"""

import sys
from importlib import import_module
from typing import Annotated

import typer

import hwsim
from hwsim.cli.common import complain
from hwsim.errors import InputError

COMMANDS = {
    "init": "init",
    "check": "check",
    "run": "run",
    "compare": "compare",
    "search": "search",
    "budget": "budget",
    "faults": "faults",
    "export": "export",
    "list": "catalogue",
    "schema": "schema",
    "devices": "devices",
    "bench": "bench",
    "kernels": "kernels",
}
"""Each command, in the order of the help, with its module."""

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _module in COMMANDS.items():
    app.command(_name)(import_module(f"hwsim.cli.{_module}").command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"hwsim {hwsim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Will this network still work on that hardware, on how many chips, and for how long?"""


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 for bad input, with 1 if a run or a design failed, and with 130 on Ctrl-C."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack the minus sign
    try:
        app(arguments, prog_name="hwsim")
    except InputError as error:
        complain(error)
        sys.exit(2)
