import typer

from hwsim.cli import common


def command() -> None:
    """List the OpenCL devices, and whether each passes a test kernel."""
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
        typer.echo(f"The default is device {working[0]}. Set HWSIM_DEVICE to pick another.")
    else:
        typer.echo(f"No OpenCL device works, so hwsim runs on NumPy. {HOW_TO_GET_ONE}")
