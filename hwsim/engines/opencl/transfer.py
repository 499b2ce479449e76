"""Feed a signal through a kernel, in pieces that fit the device."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import pyopencl as cl

from hwsim.arrays import Floats
from hwsim.engines.opencl.plan import Call, step_of
from hwsim.engines.opencl.runtime import Out, Runtime, empty
from hwsim.engines.opencl.signal import DeviceSignal
from hwsim.engines.opencl.staging import Dock, copy

OVERLAP_BYTES = 16 << 20
"""The size of a piece on a device with its own memory. One is computed while others travel."""

Start = Callable[[Call, Any, Any], None]
"""Enqueues the kernels, given the call and the buffers of x and y."""

Arrival = Callable[[], None]
"""Waits until a piece of the result is in its array."""


def result_for(x: Any, chips: int, columns: int, dtype: Any = None) -> Any:
    """An empty result, where `x` is and by default of its type."""
    make = x.new if isinstance(x, DeviceSignal) else empty
    return make((chips, x.shape[1], columns), dtype or x.dtype)


def feed(runtime: Runtime, start: Start, call: Call, x: Any, y: Any, history: int) -> None:
    """Fill `y` from `x`. A vector depends on `history` samples before its own."""
    if isinstance(x, DeviceSignal) and isinstance(y, DeviceSignal):
        sizes = {"chips": len(y), "vectors": y.shape[1], "x_step": step_of(x.shape)}
        with runtime.lock:
            start(call._replace(x_start=x.start, **sizes), x.buffer, y.buffer)
        return
    travelling: deque[Arrival] = deque()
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
            if runtime.family == "gpu":
                alone = target.size == y.size
                travelling.append(_overlapped(runtime, start, piece, source, target, alone))
            else:
                travelling.append(_direct(runtime, start, piece, source, target))
            if len(travelling) > 2:
                travelling.popleft()()
        for arrive in travelling:
            arrive()
    except BaseException:
        for queue in (runtime.queue, *runtime.transfer_queues):
            queue.finish()  # they may still be using the arrays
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


def _direct(runtime: Runtime, start: Start, call: Call, x: Floats, y: Floats) -> Arrival:
    """A CPU works on the arrays' own memory."""
    source, skip = runtime.borrow(x) if runtime.cpu else (runtime.bind(x), 0)
    target = runtime.bind(Out(y))
    with runtime.lock:
        start(call._replace(x_start=skip), source, target)
    received = cl.enqueue_copy(runtime.queue, y, target, is_blocking=False)

    def arrive(buffers: Any = (source, target)) -> None:  # they must live until then
        received.wait()

    return arrive


def _overlapped(
    runtime: Runtime, start: Start, call: Call, x: Floats, y: Floats, alone: bool
) -> Arrival:
    """A piece that is `alone` has nothing to overlap, and is quicker on one queue."""
    inward, outward = (runtime.queue, runtime.queue) if alone else runtime.transfer_queues
    with runtime.lock:
        source, target = runtime.docks.pop() if runtime.docks else (Dock(runtime), Dock(runtime))
    given, result = source.like(x), target.like(y)
    copy(given, x)
    sent = cl.enqueue_copy(inward, source.buffer, given, is_blocking=False)
    inward.flush()
    with runtime.lock:
        if not alone:
            cl.enqueue_barrier(runtime.queue, wait_for=[sent])
        start(call, source.buffer, target.buffer)
        computed = None if alone else [cl.enqueue_marker(runtime.queue)]
    runtime.queue.flush()
    received = cl.enqueue_copy(outward, result, target.buffer, wait_for=computed, is_blocking=False)
    outward.flush()

    def arrive() -> None:
        cl.wait_for_events([sent, received])
        copy(y, result)
        runtime.docks.append((source, target))

    return arrive
