"""Pinned host memory, through which signals travel to a GPU and back.

A driver copies ordinary memory at a fraction of the link's speed, on one core, and not beside a
kernel. Pinning is slow, so the buffers are kept.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from hwsim.engines.opencl.runtime import Runtime

COPIERS = 8
LEAST_SHARE = 1 << 20  # bytes that are worth a thread


class Dock:
    """A buffer on the device, and as much pinned memory."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.buffer: Any = None
        self._pinned: NDArray[np.uint8] = np.empty(0, np.uint8)

    def like(self, array: NDArray[Any]) -> NDArray[Any]:
        """Pinned memory of this shape and type. `buffer` then has room for it."""
        if array.nbytes > len(self._pinned):
            runtime, flags = self.runtime, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
            size = min(1 << (array.nbytes - 1).bit_length(), runtime.max_allocation)
            self.buffer, self._host = (
                runtime.allocate(size),
                cl.Buffer(runtime.context, flags, size),
            )
            access: Any = cl.map_flags.READ | cl.map_flags.WRITE
            self._pinned, _ = cl.enqueue_map_buffer(
                runtime.queue, self._host, access, 0, (size,), self._pinned.dtype
            )
        return np.ndarray(array.shape, array.dtype, self._pinned)


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Copy a signal, on several cores if it is large. Most of the time goes to new pages."""
    shares = min(target.nbytes // LEAST_SHARE, COPIERS)
    if shares < 2:
        np.copyto(target, source)
        return
    axis = 0 if len(target) >= shares else 1
    parts = (np.array_split(array, shares, axis) for array in (target, source))
    list(_copiers().map(np.copyto, *parts))


@cache
def _copiers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(COPIERS, "hwsim")
