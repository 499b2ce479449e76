"""Signals that stay on the device: a PyOpenCL array, dressed so that a core can work with it.

The product, the filter, the tile read and simple arithmetic run on the array's own queue. Any other
use gets a host copy, so that every back end gives the right result.
"""

import logging
import struct
from functools import cache, lru_cache
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.lib.mixins import NDArrayOperatorsMixin
from pyopencl import array as cl_array

from hwsim.arrays import Floats
from hwsim.engines.opencl.devices import runtime_on
from hwsim.engines.opencl.runtime import Runtime
from hwsim.errors import InputError

_C_TYPES = {4: "float", 8: "double"}
# In the order of map.cl.
_UFUNCS = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    np.maximum,
    np.minimum,
    np.tanh,
    np.positive,
)


class DeviceSignal(NDArrayOperatorsMixin):
    """A contiguous float array, (chips or 1, batch, n), on a user's queue."""

    ndim = 3

    def __init__(self, runtime: Runtime, array: cl_array.Array) -> None:
        self.runtime, self.array = runtime, array
        self.shape: tuple[int, ...] = array.shape
        self.dtype, self.size, self.itemsize = array.dtype, array.size, array.dtype.itemsize
        self.buffer, self.start = array.base_data, array.offset // self.itemsize

    def new(self, shape: tuple[int, ...], dtype: Any) -> DeviceSignal:
        """An empty signal on the same queue, and from the same allocator."""
        self.runtime.require(prod(shape) * np.dtype(dtype).itemsize)
        array = cl_array.empty(self.runtime.queue, shape, dtype, allocator=self.array.allocator)
        return DeviceSignal(self.runtime, array)

    def __len__(self) -> int:
        return self.shape[0]

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        if dtype == self.dtype:
            return self
        if dtype not in (np.float32, np.float64) or not self.size:
            return np.asarray(self).astype(dtype)
        return _map(self.runtime, np.positive, (self,), self.shape, self.dtype, np.dtype(dtype))

    def clip(self, low: Any, high: Any, out: None = None) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # `y += 1` may make a new signal, since Python binds y to whatever it returns.
        if isinstance(options.get("out", (None,))[0], DeviceSignal):
            del options["out"]
        given = any(value is self for value in inputs)
        if method == "__call__" and ufunc in _UFUNCS and not options and given and self.size:
            types = (value.dtype if isinstance(value, DeviceSignal) else value for value in inputs)
            shape = np.broadcast_shapes(*(getattr(value, "shape", ()) for value in inputs))
            if len(shape) == 3 and (dtype := np.result_type(*types)).kind == "f":
                return _map(self.runtime, ufunc, inputs, shape, dtype)
        hosted = (np.asarray(v) if isinstance(v, DeviceSignal) else v for v in inputs)
        return getattr(ufunc, method)(*hosted, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        if self.size:
            _announce_copy()
        return np.asarray(self.array.get(), dtype)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


def wrap(array: Any, what: str, shape: tuple[int, ...], wanted: Any) -> DeviceSignal:
    """A user's array as a signal of this `shape`. `wanted` is the device that the chips named."""
    if array.queue is None:
        raise InputError(f"{what} has no queue: pass {what}.with_queue(queue)")
    if array.dtype not in (np.float32, np.float64):
        raise InputError(f"{what} must be float32 or float64 on a device, not {array.dtype}")
    if not array.flags.c_contiguous:
        raise InputError(f"{what} must be C-contiguous on a device")
    if array.queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        raise InputError(f"{what} is on an out-of-order queue, and only in-order ones are taken")
    if array.events:
        cl.enqueue_barrier(array.queue, wait_for=array.events)
    return DeviceSignal(_runtime(array.queue, wanted), array.reshape(shape))


def unwrap(values: Any, runtime: Runtime, chips: int, shape: tuple[int, ...]) -> cl_array.Array:
    """A core's result, with one chip axis for each of `chips`, as a PyOpenCL array of `shape`."""
    full = (chips, *values.shape[1:])
    if not isinstance(values, DeviceSignal):
        return cl_array.to_device(
            runtime.queue, np.broadcast_to(values, full).reshape(shape).copy()
        )
    if not values.size:
        return cl_array.empty(runtime.queue, shape, values.dtype)
    if len(values) < chips:
        values = _map(runtime, np.positive, (values,), full, values.dtype)
    result: cl_array.Array = values.array.reshape(shape)
    result.add_event(cl.enqueue_marker(runtime.queue))
    return result


_runtime = lru_cache(maxsize=8)(runtime_on)


@cache
def _announce_copy() -> None:
    logging.getLogger("hwsim").warning(
        "hwsim is copying a PyOpenCL array to the host: this hardware or activation needs it there."
    )


def _map(
    runtime: Runtime,
    ufunc: np.ufunc,
    inputs: Any,
    shape: tuple[int, ...],
    dtype: Any,
    wanted: Any = None,
) -> DeviceSignal:
    """`ufunc` of the inputs, taken as `dtype`. The result has that type too, or else `wanted`."""
    steps, buffers = [], []
    for value in (inputs[0], inputs[-1]):
        if isinstance(value, DeviceSignal):
            value = value.astype(dtype)
            start, buffer = value.start, value.buffer
        else:
            value = np.array(value, dtype, ndmin=3)
            start, buffer = 0, runtime.upload(value)
        chips, vectors, n = value.shape
        steps.append(struct.pack("4q", start, (chips > 1) * vectors * n, (vectors > 1) * n, n > 1))
        buffers.append(buffer)
    signal = next(value for value in inputs if isinstance(value, DeviceSignal))
    y = signal.new(shape, dtype if wanted is None else wanted)
    group, each = runtime.group, 4096 if runtime.cpu else 1
    defines = runtime.lanes(np.result_type(dtype, y.dtype)) | {"LANES": 1, "GROUP": group}
    types = {"GIVEN": _C_TYPES[dtype.itemsize], "WANTED": _C_TYPES[y.itemsize]}
    kernel = runtime.kernel(("lanes.cl", "map.cl"), "map", **defines, **types, STEPS=each)
    args = np.int32(_UFUNCS.index(ufunc)), *map(np.int64, shape), *steps, *buffers, y.buffer
    with runtime.lock:
        runtime.enqueue(kernel, (-(-y.size // (group * each)) * group,), *args, local=(group,))
    return y
