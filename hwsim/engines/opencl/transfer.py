"""Feed a signal through a kernel, in pieces that fit the device."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import pyopencl as cl

from hwsim.arrays import Floats
from hwsim.engines.opencl.plan import Call, step_of
from hwsim.engines.opencl.runtime import Out, Runtime, empty
from hwsim.engines.opencl.signal import DeviceSignal

OVERLAP_BYTES = 16 << 20
"""The size of a piece on a device with its own memory. One is computed while others travel."""

Start = Callable[[Call, Any, Any], None]
"""Enqueues the kernels, given the call and the buffers of x and y."""


def result_for(x: Any, chips: int, columns: int) -> Any:
    """An empty result, where `x` is and of its type."""
    shape = (chips, x.shape[1], columns)
    if isinstance(x, DeviceSignal):
        return DeviceSignal.empty(x.runtime, shape, x.dtype)
    return empty(shape, x.dtype)


def feed(runtime: Runtime, start: Start, call: Call, x: Any, y: Any, history: int) -> None:
    """Fill `y` from `x`. A vector depends on `history` samples before its own."""
    if isinstance(x, DeviceSignal) and isinstance(y, DeviceSignal):
        sizes = {"chips": len(y), "vectors": y.shape[1], "x_step": step_of(x.shape)}
        with runtime.lock:
            start(call._replace(x_start=x.start, **sizes), x.buffer, y.buffer)
        return
    travelling: deque[list[Any]] = deque()
    try:
        for chips, begin, end in _pieces(runtime, x, y, history):
            lead = min(begin, history)
            source = (x if len(x) == 1 else x[chips])[:, begin - lead : end]
            target = y[chips, begin:end]
            piece = call._replace(
                chips=len(target),
                vectors=end - begin,
                lead=lead,
                first_chip=chips.start,
                first_vector=begin,
                x_step=step_of(source.shape),
            )
            send = _in_place if runtime.cpu else _overlapped
            travelling.append(send(runtime, start, piece, source, target))
            if len(travelling) > 2:
                travelling.popleft()[0].wait()
        for event, *_ in travelling:
            event.wait()
    except BaseException:
        runtime.queue.finish()  # kernels may still be using the arrays
        raise


def _pieces(
    runtime: Runtime, x: Floats, y: Floats, history: int
) -> Iterator[tuple[slice, int, int]]:
    """Whole chips where one fits, and otherwise runs of one chip's vectors. Each is contiguous."""
    chips, vectors, _ = y.shape
    each = max(x.shape[2], y.shape[2]) * y.itemsize
    runtime.require((history + 1) * each + 128)
    room = runtime.max_allocation - 128  # for `borrow`
    if not runtime.cpu:
        room = min(room, max(OVERLAP_BYTES, 2 * (history + 1) * each))
    if vectors * each <= room:
        step = room // (vectors * each)
        for chip in range(0, chips, step):
            yield slice(chip, chip + step), 0, vectors
    else:
        step = room // each - history
        for chip in range(chips):
            for begin in range(0, vectors, step):
                yield slice(chip, chip + 1), begin, min(begin + step, vectors)


def _in_place(runtime: Runtime, start: Start, call: Call, x: Floats, y: Floats) -> list[Any]:
    """Returns the event to wait for, and whatever must live until then."""
    (source, skip), target = runtime.borrow(x), runtime.bind(Out(y))
    with runtime.lock:
        start(call._replace(x_start=skip), source, target)
    return [cl.enqueue_copy(runtime.queue, y, target, is_blocking=False), source, target]


def _overlapped(runtime: Runtime, start: Start, call: Call, x: Floats, y: Floats) -> list[Any]:
    inward, outward = runtime.transfer_queues
    source, target = runtime.allocate(x.nbytes), runtime.allocate(y.nbytes)
    sent = cl.enqueue_copy(
        inward, source, x if x.flags.c_contiguous else x.copy(), is_blocking=False
    )
    inward.flush()
    with runtime.lock:
        cl.enqueue_barrier(runtime.queue, wait_for=[sent])
        start(call, source, target)
        computed = cl.enqueue_marker(runtime.queue)
    runtime.queue.flush()
    received = cl.enqueue_copy(outward, y, target, wait_for=[computed], is_blocking=False)
    outward.flush()
    return [received, sent, source, target]
