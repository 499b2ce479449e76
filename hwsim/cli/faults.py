from typing import Annotated

import typer

from hwsim.cli import common
from hwsim.errors import InputError


def command(
    study: common.StudyFile,
    out: common.Out = None,
    engine: common.Engine = "auto",
    workers: common.Workers = 1,
    scheduler: common.Scheduler = None,
    replay: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Only repeat this injection of injections.csv, and show it."
        ),
    ] = None,
) -> None:
    """Find the fault rates that a network tolerates, and the sites that matter most.

    The study's [faults] table says which faults. If it is interrupted, the same command continues.
    """
    from hwsim.study import faults

    if replay is not None:
        if out is not None or workers != 1 or scheduler is not None:
            raise InputError("--replay writes nothing and runs here: leave out the other options")
        for name, value in faults.replay(study, replay, engine).row.items():
            typer.echo(f"{name}: {value}")
        return
    with common.stopping_cleanly():
        results = faults.run(study, out, engine, workers, scheduler)
    common.conclude(results)
