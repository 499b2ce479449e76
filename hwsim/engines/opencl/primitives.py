"""The product, the filter and the tile read on a device, with the weights kept there."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.engines.choice import Unfit
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.elementwise import counts_of, normal, outer, resident, share
from hwsim.engines.opencl.plan import Call, Plan, dense_plan, read_plan, step_of
from hwsim.engines.opencl.runtime import Runtime
from hwsim.engines.opencl.settle import settle, settle_read
from hwsim.engines.opencl.transfer import feed, result_for
from hwsim.engines.random import Stream
from hwsim.engines.tile import Reading, Tiles

__all__ = ["fir", "normal", "outer", "product", "read", "settle", "settle_read"]

_MOST_WEIGHTS = 2**31 - 1  # kernels index one chip's weights with 32 bits
_WORTH_TURNING = 2000  # vectors


def product(runtime: Runtime, weights: Matrix, x: Floats, transposed: bool) -> Floats:
    plan = dense_plan(weights.shape, transposed=transposed)
    return _dense(runtime, runtime.kernels.product, plan, weights, x)


def fir(runtime: Runtime, taps: Matrix, signal: Floats, delays: int) -> Floats:
    return _dense(runtime, runtime.kernels.fir, dense_plan(taps.shape, delays), taps, signal)


def _dense(
    runtime: Runtime, kernel: Callable[..., None], plan: Plan, weights: Matrix, x: Floats
) -> Floats:
    dtype = weights.dtype
    x = x.astype(dtype, copy=False)
    y: Floats = result_for(x, max(len(x), weights.shape[0]), plan.columns)
    call = Call(matrix_step=step_of(weights.shape))
    for chips in _populations(runtime, plan, y, weights.shape[0], plan.rows * plan.columns):
        held = resident(runtime, weights) if chips is None else runtime.bind(weights.host[chips])

        def start(call: Call, x: Any, y: Any, held: Any = held) -> None:
            kernel(dtype, plan, call, x, held, y)

        feed(runtime, start, call, share(x, chips), share(y, chips), plan.delays - 1)
    return y


def read(
    runtime: Runtime, tiles: Tiles, x: Floats, stream: Stream, first: Count, delays: int
) -> Reading:
    if delays not in tiles.resident:
        tiles.resident[delays] = read_plan(tiles, delays)
    plan, table = tiles.resident[delays]
    arrays = (tiles.matrix, tiles.variance, tiles.power, table)
    stored = max(len(array) for array in arrays if array is not None)
    x = x.astype(table.dtype, copy=False)
    population = max(stored, len(x), len(stream.keys) if tiles.noisy else 1)
    y = result_for(x, population, plan.columns)

    # For each chip: its key, the number of its first vector, and the four counts of a `Reading`.
    ledger = np.zeros((population, 6), np.uint64)
    if tiles.noisy:
        ledger[:, :1], ledger[:, 1] = np.ascontiguousarray(stream.keys).view(np.uint64), first
    matrix, variance, power, step = (0 if a is None else step_of(a.shape) for a in arrays)
    call = Call(matrix_step=matrix, variance_step=variance, power_step=power, table_step=step)
    each = max(plan.rows * plan.columns, table.shape[1])
    for chips in _populations(runtime, plan, y, stored, each):
        if chips is None:
            laid, held = _resident_tiles(runtime, tiles, plan, arrays, x.shape[1])
        else:
            laid, held = plan, [runtime.bind(share(array, chips)) for array in arrays]
        counts = share(ledger, chips)
        buffers = (*held, runtime.upload(counts, writable=True))

        def start(call: Call, x: Any, y: Any, plan: Plan = laid, buffers: Any = buffers) -> None:
            runtime.kernels.read(table.dtype, plan, call, x, *buffers, y)

        feed(runtime, start, call, share(x, chips), share(y, chips), delays - 1)
        counts[:] = runtime.download(buffers[-1], counts.shape, counts.dtype)
    return Reading(y, *counts_of(ledger[:, 2:]))


def _resident_tiles(
    runtime: Runtime, tiles: Tiles, plan: Plan, arrays: tuple[Any, ...], vectors: int
) -> tuple[Plan, list[Any]]:
    """The buffers of the matrices and the table, and the plan for their layout.

    A CPU reads a wide matrix 5 to 30% faster by columns, with the same bits. Turning it round costs
    as much as a few hundred vectors, so it waits until the tiles are asked for many more.
    """
    served, by_columns, held = tiles.resident.get(runtime, (0, False, None))
    served += vectors
    if not by_columns and runtime.cpu and plan.columns >= 128 and served >= _WORTH_TURNING:
        turned = [None if a is None else runtime.upload(a.swapaxes(1, 2)) for a in arrays[:-1]]
        by_columns, held = True, [*turned, runtime.bind(arrays[-1])]
    elif held is None:
        held = [runtime.bind(array) for array in arrays]
    tiles.resident[runtime] = served, by_columns, held
    return plan._replace(row_step=1, column_step=plan.rows) if by_columns else plan, held


def _populations(
    runtime: Runtime, plan: Plan, y: Floats, stored: int, each: int
) -> Iterator[slice | None]:
    """None if all the chips' weights fit on the device, and otherwise runs of chips that do."""
    if plan.rows * plan.columns > _MOST_WEIGHTS:
        raise Unfit(f"a kernel takes at most {_MOST_WEIGHTS:,} weights for each chip")
    runtime.require(each * y.itemsize)
    step = runtime.max_allocation // (each * y.itemsize)
    if y.size and stored <= step:
        yield None
    elif y.size:
        if not isinstance(y, np.ndarray):
            runtime.require(stored * each * y.itemsize)  # a user's array is not split
        yield from (slice(chip, chip + step) for chip in range(0, stored, step))
