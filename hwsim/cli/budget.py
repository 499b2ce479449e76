from typing import Annotated

import typer

from hwsim.cli import common


def command(
    study: common.StudyFile,
    out: common.Out = None,
    design: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this design or table. It may be repeated."),
    ] = None,
    engine: common.Engine = "auto",
    device: common.Device = None,
    workers: common.Workers = 1,
    scheduler: common.Scheduler = None,
) -> None:
    """Find how much of each design's loss each effect and each layer causes.

    It writes results/STUDY-budget. If it is interrupted, the same command continues it.
    """
    from hwsim.study import budget

    common.use_device(device, engine, scheduler)
    with common.stopping_cleanly():
        results = budget.run(study, out, engine, workers, scheduler, designs=design or ())
    common.conclude(results)
