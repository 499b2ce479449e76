"""Launch the stochastic pulse update."""

import struct

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines.opencl.runtime import Out, Runtime
from hwsim.engines.pulses import Devices, Trains


def update(runtime: Runtime, weights: Floats, devices: Devices, trains: Trains) -> Ints:
    """See `engines.pulses.update`."""
    chips, rows, columns = weights.shape
    lanes = runtime.lanes(weights.dtype, 2 if runtime.cpu else 1)
    # A work item makes its own lines' trains, so a CPU's few items each take many lines.
    tall, wide = (64, 256) if runtime.cpu else (8, 4 * lanes["LANES"])
    kernel = runtime.kernel(
        ("lanes.cl", "noise.cl", "pulses.cl"),
        "pulses",
        **lanes,
        GROUP=runtime.group,
        TALL=tall,
        WIDE_PATCH=wide,
        SOFT=devices.soft,
    )
    if runtime not in devices.resident:
        runtime.require(devices.table.nbytes)
        devices.resident[runtime] = runtime.bind(devices.table)
    runtime.require(trains.chances.nbytes)
    totals = np.zeros((chips, 2), np.int64)
    groups = -(-columns // (wide * runtime.group))
    runtime.launch(
        kernel,
        (groups * runtime.group, -(-rows // tall), chips),
        struct.pack("3if", rows, columns, trains.lengths.shape[1], devices.noise),
        Out(weights, keep=True),
        devices.resident[runtime],
        *trains,
        Out(totals, keep=True),
        local=(runtime.group, 1, 1),
    )
    return totals
