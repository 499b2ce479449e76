from typing import Annotated

import typer

from hwsim.cli import common


def command(
    study: common.StudyFile,
    engine: common.Engine = "auto",
    device: common.Device = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only read the files: train and estimate nothing.")
    ] = False,
) -> None:
    """Validate a study, and estimate its time and memory.

    It trains the network and tries each kind of design on a few chips. It writes nothing.
    """
    from hwsim.study import faults, load, search, wording
    from hwsim.study.forecast import forecast, warnings

    common.use_device(device, engine)
    loaded = load(study)
    if loaded.keys.faults is not None:
        faults.Plan.of(loaded)
    if loaded.keys.search is not None:
        search.prepare(loaded)
    sizes = {"design": len(loaded.designs), "chip": loaded.keys.chips, "age": len(loaded.ages_s)}
    sizes |= {"repeat": loaded.keys.repeats, "metric": len(loaded.metrics)}
    with common.stopping_cleanly():
        found = None if quick else forecast(loaded, engine)
    typer.echo(
        f"{study} is valid: {' × '.join(wording.count(n, what) for what, n in sizes.items())}."
    )
    if found is not None:
        typer.echo(
            f"Time: about {wording.age(found.seconds, 2)} with one worker. "
            f"Memory: about {found.memory_bytes / 1e9:.1f} GB for each worker."
        )
    for warning in warnings(loaded):
        typer.echo(f"Note: {warning}")
