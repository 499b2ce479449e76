"""One-unit-at-a-time settling on a device: a whole run of visits in one launch."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.elementwise import counts_of
from hwsim.engines.opencl.plan import PHOTONS, STAGES, Call, read_plan, step_of
from hwsim.engines.opencl.runtime import Out, Runtime, empty
from hwsim.engines.random import Stream
from hwsim.engines.settle import Visits
from hwsim.engines.tile import Reading, Tiles

_PRODUCT = ("lanes.cl", "settle.cl", "settle_product.cl")
_READ = (*STAGES, "settle_column.cl", "stages.cl", "sequence.cl", "settle.cl", "settle_read.cl")


def settle(
    runtime: Runtime, weights: Matrix, bias: Floats | None, state: Floats, visits: Visits
) -> Floats:
    chips = max(weights.shape[0], 1 if bias is None else len(bias))
    new, common = _arguments(runtime, chips, weights.dtype, state, visits, 0.0)
    if (runtime, "columns") not in weights.resident:
        weights.resident[runtime, "columns"] = _by_column(runtime, weights.host)
    group = runtime.group
    kernel = runtime.kernel(_PRODUCT, "settle", **runtime.lanes(weights.dtype), SETTLERS=group)
    own = weights.resident[runtime, "columns"], np.int64(step_of(weights.shape))
    offsets = bias, np.int64(0 if bias is None else step_of(bias.shape))
    items = -(-len(new) * new.shape[1] // group) * group
    runtime.launch(kernel, (items,), *common, *own, *offsets, local=(group,))
    return new.astype(np.float64)


def settle_read(
    runtime: Runtime,
    tiles: Tiles,
    state: Floats,
    visits: Visits,
    tie: Floats | float,
    stream: Stream,
    first: Count,
) -> Reading:
    dtype, units = tiles.matrix.dtype, state.shape[2]
    arrays = (tiles.matrix, tiles.variance, tiles.power)
    if (runtime, "columns") not in tiles.resident:
        plan, table = read_plan(_units_as_chips(tiles), 1)
        table = table.reshape(-1, units, table.shape[1])
        held = [None if array is None else _by_column(runtime, array) for array in arrays]
        tiles.resident[runtime, "columns"] = plan, table.shape, *held, runtime.upload(table)
    plan, table_shape, *buffers = tiles.resident[runtime, "columns"]
    shapes = [*((1,) if array is None else array.shape for array in arrays), table_shape]
    chips = max(*(shape[0] for shape in shapes), len(stream.keys) if tiles.noisy else 1)
    new, common = _arguments(runtime, chips, dtype, state, visits, tie)

    ledger = np.zeros((len(new), 6), np.uint64)
    if tiles.noisy:
        ledger[:, :1], ledger[:, 1] = np.ascontiguousarray(stream.keys).view(np.uint64), first
    call = Call(len(new), new.shape[1], 0, 0, 0, 0, 0, *map(step_of, shapes))
    lanes, group = runtime.lanes(dtype), runtime.group
    kernel = runtime.kernel(_READ, "settle", **lanes, **PHOTONS, SETTLERS=group)
    jobs = len(new) * -(-new.shape[1] // lanes["LANES"])
    items = min(-(-jobs // group), 4 * runtime.compute_units) * group
    slots = runtime.allocate(items * (plan.slots + units) * lanes["LANES"] * dtype.itemsize)
    own = plan.packed, call.packed, np.int32(table_shape[2]), *buffers, Out(ledger, keep=True)
    runtime.launch(kernel, (items,), *common, *own, slots, local=(group,))
    return Reading(new.astype(np.float64), *counts_of(ledger[:, 2:]))


def _arguments(
    runtime: Runtime, chips: int, dtype: Any, state: Floats, visits: Visits, tie: Floats | float
) -> tuple[Floats, tuple[Any, ...]]:
    """The states that the kernel changes, and the arguments that both kernels begin with."""
    active = np.ones((1, 1), bool) if visits.active is None else visits.active
    shape = (max(chips, len(state), len(active), np.size(tie)), *state.shape[1:])
    thresholds = None if visits.thresholds is None else visits.thresholds.astype(dtype)
    new, levels = empty(shape, dtype), np.empty(2 + shape[0], dtype)
    runtime.require(max(new.nbytes, 0 if thresholds is None else thresholds.nbytes))
    new[:], levels[:2], levels[2:] = state, visits.levels, np.ravel(tie)
    sizes = np.int64(shape[0]), np.int64(shape[1]), np.int32(shape[2]), np.int64(len(visits.order))
    flags = np.broadcast_to(active, shape[:2]).astype(np.uint8)
    order = visits.order.astype(np.int32)
    return new, (*sizes, order, thresholds, flags, levels, Out(new, keep=True))


def _by_column(runtime: Runtime, values: Floats) -> Any:
    runtime.require(values.nbytes)
    return runtime.upload(values.swapaxes(1, 2))


def _units_as_chips(tiles: Tiles) -> Tiles:
    """One-column tiles whose small arrays have a chip for each unit of each chip."""
    units, light = tiles.matrix.shape[2], tiles.light
    names = ("gain", "offset", "bias", "zero", "adc_range")
    each = {name: part for name in names if (part := getattr(tiles, name)) is not None}
    each = {name: np.moveaxis(part, -1, 1)[..., None] for name, part in each.items()}
    shared = {"input_range": tiles.input_range}
    if light is not None:
        shared |= {"exposure": light.exposure, "share": light.share}
    each |= {name: part[:, None] for name, part in shared.items() if part is not None}
    chips = max(map(len, each.values()))
    flat: dict[str, Any] = {
        name: np.broadcast_to(part, (chips, units, *part.shape[2:])).reshape(-1, *part.shape[2:])
        for name, part in each.items()
    }
    if light is not None:
        light = replace(light, exposure=flat.pop("exposure", None), share=flat.pop("share", None))
    return replace(tiles.column(0), light=light, **flat)
