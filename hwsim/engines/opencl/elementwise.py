"""Normal draws and the outer-product update, whose kernels serve every family."""

import struct
from typing import Any

import numpy as np
import pyopencl as cl

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.plan import step_of
from hwsim.engines.opencl.runtime import Out, Runtime, empty

_BAND = 8  # as in outer.cl


def share(values: Any, chips: slice | None) -> Any:
    """The part of an array that belongs to `chips`. None stands for all of them."""
    return values if chips is None or values is None or len(values) == 1 else values[chips]


def counts_of(values: Ints) -> list[Count]:
    """Each column of `values`, (chips, n), as a `Count`."""
    if len(values) == 1:
        return list(values[0].tolist())
    columns = values.T.astype(np.int64)
    alike = (columns == columns[:, :1]).all(axis=1)
    return [int(each[0]) if same else each for each, same in zip(columns, alike, strict=True)]


def resident(runtime: Runtime, weights: Matrix) -> Any:
    """The buffer that holds `weights`."""
    if runtime not in weights.resident:
        weights.resident[runtime] = runtime.bind(weights.host)
    return weights.resident[runtime]


def normal(runtime: Runtime, keys: Ints, start: Ints, n: int) -> Floats:
    out = empty((len(keys), n), np.float32)
    if not out.size:
        return out
    registers, steps = (2, 256) if runtime.cpu else (1, 1)
    lanes, each = runtime.lanes(out.dtype, registers), start.shape[1] > 1
    files = ("lanes.cl", "noise.cl", "normal.cl")
    kernel = runtime.kernel(files, "normal", **lanes, GROUP=runtime.group, STEPS=steps)
    # A piece is whole chips, or else an even number of one chip's draws.
    room = runtime.max_allocation // 16 * 2
    for chip in range(0, len(keys), max(room // n, 1)):
        chips = slice(chip, chip + max(room // n, 1))
        for begin in range(0, n, room):
            piece, first = out[chips, begin : begin + room], share(start, chips)
            first = first[:, begin : begin + room] if each else first
            if begin:
                first = first + np.uint64(begin // 2)
            groups = -(-piece.shape[1] // (2 * lanes["LANES"] * steps * runtime.group))
            runtime.launch(
                kernel,
                (groups * runtime.group, len(piece)),
                keys[chips],
                first,
                Out(piece),
                np.int64(piece.shape[1]),
                np.int64(step_of(first.shape)),
                np.int32(each),
                local=(runtime.group, 1),
            )
    return out


def outer(
    runtime: Runtime,
    weights: Matrix,
    x: Floats,
    d: Floats,
    rate: float,
    decay: Floats | float | None,
    mask: Bools | None,
    limits: tuple[Floats | float, Floats | float] | None,
    where: Bools | None,
) -> Count:
    dtype, (_, rows, columns) = weights.dtype, weights.shape
    lanes = runtime.lanes(dtype)
    files = ("lanes.cl", "outer.cl")
    kernel = runtime.kernel(files, "outer", **lanes, GROUP=runtime.group)
    spread = [
        None if values is None else np.array(values, dtype, ndmin=3, order="C")
        for values in (decay, *(limits or (None, None)))
    ]
    per_chip = [x, d, where, *spread]
    population = max(weights.shape[0], *(len(a) for a in per_chip if a is not None))
    each = max(rows * columns, x.shape[1] * max(rows, columns)) * dtype.itemsize
    runtime.require(each)
    step = runtime.max_allocation // each
    clipped = np.zeros((population, 1), np.uint64)
    across = 1 if runtime.cpu else -(-columns // runtime.group) * runtime.group

    def launch(held: Any, chips: slice | None) -> None:
        pre, post, picked, *others = (share(values, chips) for values in per_chip)
        counts = share(clipped, chips)
        fields = [rows, columns, x.shape[1], step_of(pre.shape), step_of(post.shape)]
        fields += [given is not None for given in (decay, mask, limits, where)]
        for values in others:
            fields += _steps(values)
        runtime.launch(
            kernel,
            (across, -(-rows // _BAND), len(counts)),
            struct.pack(f"{len(fields)}q", *fields),
            dtype.type(rate),
            held,
            *(values.astype(dtype, copy=False) if values.size else None for values in (pre, post)),
            others[0],
            None if mask is None else mask.astype(dtype),
            *others[1:],
            None if picked is None else np.broadcast_to(picked, len(counts)),
            None if limits is None else Out(counts, keep=True),
            local=(runtime.group, 1, 1),
        )

    if population <= step:
        launch(_writable(runtime, weights, population), None)
    else:
        values = np.array(np.broadcast_to(weights.host, (population, rows, columns)), order="C")
        for chip in range(0, population, step):
            launch(Out(values[chip : chip + step], keep=True), slice(chip, chip + step))
        weights.replace(values)
    return counts_of(clipped)[0]


def _steps(values: Floats | None) -> list[int]:
    if values is None:
        return [0, 0, 0]
    axes = zip(values.shape, values.strides, strict=True)
    return [0 if n == 1 else stride // values.itemsize for n, stride in axes]


def _writable(runtime: Runtime, weights: Matrix, population: int) -> Any:
    """A buffer that is now the only true copy of the weights, for every chip."""
    if (
        weights.resident.get("writable", (None,))[0] is not runtime
        or weights.shape[0] != population
    ):
        values = empty((population, *weights.shape[1:]), weights.dtype)
        values[:] = weights.host
        weights.replace(values)
        weights.resident["writable"] = runtime, values, runtime.bind(Out(values, keep=True))
    _, values, buffer = mine = weights.resident["writable"]
    weights.resident.clear()
    weights.resident.update({"writable": mine, runtime: buffer})

    def fetch() -> Any:
        cl.enqueue_copy(runtime.queue, values, buffer)  # nothing moves on a CPU
        return values

    weights.fetch = fetch
    return buffer
