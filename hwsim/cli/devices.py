from typing import Annotated

import typer

from hwsim.cli import common
from hwsim.errors import InputError


def command(
    check: Annotated[
        bool, typer.Option("--check", help="Test every kernel against NumPy on one device.")
    ] = False,
    device: common.Device = None,
) -> None:
    """List the OpenCL devices, and whether each passes a test kernel."""
    if check:
        _check(device)
    elif device is not None:
        raise InputError("--device says which device to --check")
    else:
        _list()


def _check(device: str | None) -> None:
    from hwsim.engines.conformance import check
    from hwsim.engines.engine import Engine

    name, outcomes = Engine("opencl", device).device, list(check(device))
    failures = [outcome for outcome in outcomes if outcome.problem]
    for failure in failures:
        typer.echo(f"{failure.case}: {failure.problem}")
    typer.echo(f"{len(outcomes) - len(failures)} of {len(outcomes)} cases pass on {name}.")
    if failures:
        raise typer.Exit(1)


def _list() -> None:
    from hwsim.engines.opencl.devices import HOW_TO_GET_ONE, list_devices

    devices = list_devices()
    rows = [
        [
            device.index,
            device.name,
            device.platform,
            device.kind,
            device.compute_units,
            f"{device.memory_bytes / 2**30:.1f} GiB",
            "passes" if device.passes else "fails",
        ]
        for device in devices
    ]
    if rows:
        common.show_table(["", "device", "platform", "kind", "units", "memory", "test"], rows)
    for device in devices:
        if not device.passes:
            typer.echo(f"Device {device.index} fails: {device.reason}")
    if working := [device.index for device in devices if device.passes]:
        typer.echo(f"The default is device {working[0]}. --device or HWSIM_DEVICE picks another.")
    else:
        typer.echo(f"No OpenCL device works, so hwsim runs on NumPy. {HOW_TO_GET_ONE}")
