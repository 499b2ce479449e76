"""One OpenCL device: its limits, its kernels, and launches that take NumPy arrays."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from hwsim.engines.choice import Unfit
from hwsim.engines.matrix import ALIGNMENT
from hwsim.engines.matrix import empty as empty
from hwsim.engines.opencl import programs
from hwsim.engines.opencl.cpu import CPU
from hwsim.engines.opencl.family import Family
from hwsim.engines.opencl.fpga import FPGA
from hwsim.engines.opencl.gpu import GPU
from hwsim.engines.opencl.staging import Dock
from hwsim.errors import InputError

FAMILIES: dict[str, Callable[[Runtime], Family]] = {"cpu": CPU, "gpu": GPU, "fpga": FPGA}

_PROFILES: ContextVar[tuple[list[Launch], ...]] = ContextVar("profiles", default=())


class Out(NamedTuple):
    """Marks a contiguous array that a kernel writes. It is up to date when `launch` returns."""

    array: NDArray[Any]
    keep: bool = False
    """Whether the kernel needs the array's present contents."""


class Launch(NamedTuple):
    """One run of a kernel."""

    kernel: str
    event: cl.Event

    @property
    def seconds(self) -> float:
        """The time on the device. Asking waits for the kernel to end."""
        self.event.wait()
        try:
            return 1e-9 * (self.event.profile.end - self.event.profile.start)
        except cl.Error:
            raise InputError("the queue keeps no times: make it with PROFILING_ENABLE") from None


@contextmanager
def profile() -> Iterator[list[Launch]]:
    """Collect the kernels that this thread starts inside the block, on any device."""
    launches: list[Launch] = []
    token = _PROFILES.set((*_PROFILES.get(), launches))
    try:
        yield launches
    finally:
        _PROFILES.reset(token)


def has_fp64(device: cl.Device) -> bool:
    return "cl_khr_fp64" in device.extensions.split()


def family_of(device: cl.Device) -> str:
    """The kernel family that suits a device."""
    if device.type & cl.device_type.CPU:
        return "cpu"
    return "fpga" if "FPGA" in programs.label_of(device).upper() else "gpu"


class Runtime:
    """A context and a queue on one device. Any number of threads may use it at once."""

    def __init__(
        self, device: cl.Device, family: str | None = None, queue: cl.CommandQueue | None = None
    ) -> None:
        self.device = device
        self.family = family or family_of(device)
        self.name = programs.label_of(device)
        if self.family != family_of(device):
            self.name += f" with the {self.family} kernels"
        self.cpu = self.family == "cpu"
        self.fp64 = has_fp64(device)
        self.max_allocation = device.max_mem_alloc_size
        """The size in bytes of the largest buffer."""
        self.compute_units = device.max_compute_units
        # Intel's CPU runtime gives 1 as its preferred width, whatever the processor has.
        self.vector_width = device.native_vector_width_float if self.cpu else 1
        """The 32-bit lanes of one vector register."""
        self.most_items = min(device.max_work_group_size, device.max_work_item_sizes[0])
        self.group = 1 if self.cpu else min(64, self.most_items)
        """The work items in a group, for kernels whose work items share nothing."""
        folder = os.environ.get("HWSIM_BINARIES")
        self.binaries = Path(folder) if folder and self.family == "fpga" else None
        """A folder of compiled programs, which is then the only source of kernels."""
        self.context = cl.Context([device]) if queue is None else queue.context
        timed = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self.context, properties=timed) if queue is None else queue
        # Work on a user's queue may outlast a call, and so the arrays that it was given.
        self._in_place = self.cpu and queue is None
        self._programs: dict[str, Any] = {}
        self._kernels: dict[Any, cl.Kernel] = {}
        self._workspaces: dict[str, cl.Buffer] = {}
        self.docks: list[tuple[Dock, Dock]] = []
        """Pairs for a signal and its result, which no transfer is using."""
        self.lock = threading.RLock()
        """Held while enqueuing, since a kernel keeps its arguments until then."""

    @cached_property
    def kernels(self) -> Family:
        return FAMILIES[self.family](self)

    @cached_property
    def transfer_queues(self) -> tuple[cl.CommandQueue, cl.CommandQueue]:
        """Queues for copies to the device and from it, which run beside the kernels."""
        return cl.CommandQueue(self.context), cl.CommandQueue(self.context)

    def lanes(self, dtype: np.dtype[Any], registers: int = 1) -> dict[str, int]:
        """The definitions that `lanes.cl` needs for floats of this type.

        A vector that fills two `registers` interleaves two chains of dependent steps, such as the
        generator's, and a CPU then waits less.
        """
        if dtype.itemsize == 8 and not self.fp64:
            raise Unfit(f"{self.name} has no float64, which this work needs")
        return {
            "DOUBLE": dtype.itemsize == 8,
            "LANES": min(max(registers * self.vector_width * 4 // dtype.itemsize, 1), 16),
        }

    def kernel(
        self, files: tuple[str, ...], name: str, line: str = "", /, **defines: int | str
    ) -> cl.Kernel:
        """The kernel `name` of the program that joins `files`, and then `line`."""
        key = (name, files, *defines.items())
        if key not in self._kernels:
            with self.lock:
                source = programs.source_of(files, defines)
                self._kernels[key] = self._make(programs.stem_of(files, source), source, line, name)
        return self._kernels[key]

    def _make(self, stem: str, source: str, line: str, name: str) -> cl.Kernel:
        if self.binaries is None:
            if not self.device.compiler_available:
                raise Unfit(f"{self.name} has no compiler: set HWSIM_BINARIES")
            if stem + line not in self._programs:
                program = programs.build(self.context, self.device, source + line)
                self._programs[stem + line] = program
            return cl.Kernel(self._programs[stem + line], name)
        if stem not in self._programs:
            self._programs[stem] = programs.load(self.context, self.device, self.binaries, stem)
        try:
            return cl.Kernel(self._programs[stem], name)
        except cl.Error:
            raise Unfit(
                f"{stem}.aocx has no kernel for this array's shape and effects: export it again"
            ) from None

    def upload(self, array: NDArray[Any], writable: bool = False) -> cl.Buffer:
        """A copy of a non-empty `array` that stays on the device."""
        access = cl.mem_flags.READ_WRITE if writable else cl.mem_flags.READ_ONLY
        flags = access | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=np.ascontiguousarray(array))

    def borrow(self, array: NDArray[Any]) -> tuple[cl.Buffer, int]:
        """A read-only buffer over a non-empty array's own memory, and where the array starts in it.

        Intel's runtime copies memory that is not aligned, which costs as much as a product. So the
        buffer begins up to 127 bytes early, on the same page, and kernels skip that much.
        """
        array = np.asarray(array)
        if not (array.flags.c_contiguous and array.flags.aligned):
            array = array.copy()
        address = array.__array_interface__["data"][0]
        skip = address % ALIGNMENT
        memory: Any = (ctypes.c_char * (skip + array.nbytes)).from_address(address - skip)
        memory.owner = array
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=memory), skip // array.itemsize

    def require(self, size: int) -> None:
        """Refuse a buffer of `size` bytes, if the device cannot hold one."""
        if size > self.max_allocation:
            raise Unfit(
                f"{self.name} allows {self.max_allocation:,} bytes in one buffer, "
                f"and this work needs {size:,}"
            )

    def allocate(self, size: int) -> cl.Buffer:
        """`size` bytes on the device, for kernels to fill."""
        self.require(size)
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def download(self, buffer: cl.Buffer, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """A copy of what `buffer` holds."""
        array = empty(shape, dtype)
        cl.enqueue_copy(self.queue, array, buffer)
        return array

    def workspace(self, size: int, name: str = "") -> cl.Buffer:
        """At least `size` bytes that kernels may use for as long as `lock` is held."""
        if name not in self._workspaces or self._workspaces[name].size < size:
            self._workspaces[name] = self.allocate(size)
        return self._workspaces[name]

    def launch(
        self, kernel: cl.Kernel, size: Sequence[int], *args: Any, local: Sequence[int] | None = None
    ) -> None:
        """Run `size` work items, in groups of `local`, and wait for them.

        An argument is a buffer, a NumPy scalar, the bytes of a struct, an array to read (any
        strides, not empty), an `Out`, or None for a null pointer.
        """
        self.run(lambda *bound: self.enqueue(kernel, size, *bound, local=local), *args)

    def run(self, enqueue: Callable[..., None], *args: Any) -> None:
        """Call `enqueue` with buffers in place of the arrays in `args`, and wait for each `Out`."""
        bound = [self.bind(arg) for arg in args]
        try:
            with self.lock:
                enqueue(*bound)
            # A buffer that lies in the array itself is not copied by this.
            cl.wait_for_events(
                [
                    cl.enqueue_copy(self.queue, arg.array, buffer, is_blocking=False)
                    for arg, buffer in zip(args, bound, strict=True)
                    if isinstance(arg, Out)
                ]
                or [cl.enqueue_marker(self.queue)]
            )
        except BaseException:
            self.queue.finish()  # kernels may still be using the arrays
            raise

    def enqueue(
        self, kernel: cl.Kernel, size: Sequence[int], *args: Any, local: Sequence[int] | None = None
    ) -> None:
        """Start a kernel on buffers and numbers. The caller holds `lock`, as `run` does."""
        for index, arg in enumerate(args):
            kernel.set_arg(index, arg)
        event = cl.enqueue_nd_range_kernel(
            self.queue, kernel, tuple(size), None if local is None else tuple(local)
        )
        for launches in _PROFILES.get():
            launches.append(Launch(kernel.function_name, event))

    def bind(self, arg: Any) -> Any:
        """A buffer for an array or an `Out`. A CPU device works on the array's own memory."""
        flags = cl.mem_flags
        place = flags.USE_HOST_PTR if self._in_place else flags.COPY_HOST_PTR
        if getattr(arg, "ndim", 0):
            arg = np.asarray(arg)
        if isinstance(arg, np.ndarray):
            array = arg if arg.flags.c_contiguous and arg.flags.aligned else arg.copy()
            return cl.Buffer(self.context, flags.READ_ONLY | place, hostbuf=array)
        if not isinstance(arg, Out):
            return arg
        if self.cpu or arg.keep:
            return cl.Buffer(self.context, flags.READ_WRITE | place, hostbuf=arg.array)
        return self.allocate(arg.array.nbytes)
