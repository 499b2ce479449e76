"""One OpenCL device: its limits, its programs, and launches that take NumPy arrays."""

import ctypes
import hashlib
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import resources
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray
from platformdirs import user_cache_path
from pyopencl.characterize import has_src_build_cache

from hwsim.engines.choice import Unfit

_ALIGNMENT = 128  # bytes: the widest OpenCL type, and what CPU runtimes need to share memory


class BuildError(RuntimeError):
    """A program did not compile. The message holds the compiler's log."""


class Out(NamedTuple):
    """Marks a contiguous array that a kernel writes. It is up to date when `launch` returns."""

    array: NDArray[Any]
    keep: bool = False
    """Whether the kernel needs the array's present contents."""


def empty(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but aligned so that a CPU device works on it in place."""
    size = prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _ALIGNMENT)


def label_of(device: cl.Device) -> str:
    """The device's name with its platform's: two runtimes may offer the same processor."""
    return f"{device.name.strip()} ({device.platform.name.strip()})"


def has_fp64(device: cl.Device) -> bool:
    return "cl_khr_fp64" in device.extensions.split()


class Runtime:
    """A context and a queue on one device. Any number of threads may use it at once."""

    def __init__(self, device: cl.Device) -> None:
        self.device = device
        self.name = label_of(device)
        self.cpu = bool(device.type & cl.device_type.CPU)
        self.family = "cpu"
        self.fp64 = has_fp64(device)
        self.max_allocation = device.max_mem_alloc_size
        """The size in bytes of the largest buffer."""
        self.compute_units = device.max_compute_units
        # Intel's CPU runtime gives 1 as its preferred width, whatever the processor has.
        self.vector_width = device.native_vector_width_float if self.cpu else 1
        """The 32-bit lanes of one vector register."""
        self.group = 1 if self.cpu else min(64, device.max_work_group_size)
        """The work items in a group, for kernels whose work items share nothing."""
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self._programs: dict[Any, Any] = {}
        self._kernels: dict[Any, cl.Kernel] = {}
        self._workspace: cl.Buffer | None = None
        self.lock = threading.RLock()
        """Held while enqueuing, since a kernel keeps its arguments until then."""

    @cached_property
    def kernels(self) -> Any:
        from hwsim.engines.opencl.cpu import CPU

        return CPU(self)

    @cached_property
    def transfer_queues(self) -> tuple[cl.CommandQueue, cl.CommandQueue]:
        """Queues for copies to the device and from it, which run beside the kernels."""
        return cl.CommandQueue(self.context), cl.CommandQueue(self.context)

    def lanes(self, dtype: np.dtype[Any]) -> dict[str, int]:
        """The definitions that `lanes.cl` needs for floats of this type."""
        if dtype.itemsize == 8 and not self.fp64:
            raise Unfit(f"{self.name} has no float64, which this work needs")
        return {
            "DOUBLE": dtype.itemsize == 8,
            "LANES": max(self.vector_width * 4 // dtype.itemsize, 1),
        }

    def kernel(self, files: tuple[str, ...], name: str, **defines: int | str) -> cl.Kernel:
        """The kernel `name` of the program that joins `files`, such as `("product.cl",)`."""
        program = (files, *defines.items())
        if (name, program) not in self._kernels:
            with self.lock:
                if program not in self._programs:
                    self._programs[program] = self.build(_source(files), **defines)
                self._kernels[name, program] = cl.Kernel(self._programs[program], name)
        return self._kernels[name, program]

    def build(self, source: str, **defines: int | str) -> Any:
        """Compile `source`, or load the binary that an earlier process left."""
        # Without -w, some compilers write their warnings straight to the process's stderr.
        options = ["-cl-std=CL1.2", "-w"]
        options += [f"-D{k}={v if isinstance(v, str) else int(v)}" for k, v in defines.items()]
        if has_src_build_cache(self.device):
            return self._compile(cl._Program(self.context, source), options)

        identity = repr((self.name, self.device.driver_version, _processor(), options, source))
        path = user_cache_path("hwsim") / "kernels" / hashlib.sha256(identity.encode()).hexdigest()
        with suppress(OSError, cl.Error, BuildError):
            stored = path.read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                binary = cl._Program(self.context, [self.device], [stored[32:]])
                return self._compile(binary, options)
        program = self._compile(cl._Program(self.context, source), options)
        with suppress(OSError, cl.Error):  # a read-only home only costs time
            _store(path, program.get_info(cl.program_info.BINARIES)[0])
        return program

    def _compile(self, program: Any, options: list[str]) -> Any:
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            try:
                program.build(" ".join(options).encode(), [self.device])
            except cl.Error as error:
                raise BuildError(f"a kernel did not build on {self.name}: {error}") from None
        return program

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
        if not (array.flags.c_contiguous and array.flags.aligned):
            array = array.copy()
        address = array.__array_interface__["data"][0]
        skip = address % _ALIGNMENT
        memory: Any = (ctypes.c_char * (skip + array.nbytes)).from_address(address - skip)
        memory.owner = array
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=memory), skip // array.itemsize

    def require(self, size: int) -> None:
        """Refuse a buffer of `size` bytes, if the device cannot hold one."""
        if size > self.max_allocation:
            raise Unfit(
                f"{self.name} allows {self.max_allocation:,} bytes in one buffer, "
                f"and one chip's share of this work needs {size:,}"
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

    def workspace(self, size: int) -> cl.Buffer:
        """At least `size` bytes that kernels may use for as long as `lock` is held."""
        if self._workspace is None or self._workspace.size < size:
            self._workspace = self.allocate(size)
        return self._workspace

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
        cl.enqueue_nd_range_kernel(
            self.queue, kernel, tuple(size), None if local is None else tuple(local)
        )

    def bind(self, arg: Any) -> Any:
        """A buffer for an array or an `Out`. A CPU device works on the array's own memory."""
        flags = cl.mem_flags
        place = flags.USE_HOST_PTR if self.cpu else flags.COPY_HOST_PTR
        if isinstance(arg, np.ndarray):
            array = arg if arg.flags.c_contiguous and arg.flags.aligned else arg.copy()
            return cl.Buffer(self.context, flags.READ_ONLY | place, hostbuf=array)
        if not isinstance(arg, Out):
            return arg
        if self.cpu or arg.keep:
            return cl.Buffer(self.context, flags.READ_WRITE | place, hostbuf=arg.array)
        return self.allocate(arg.array.nbytes)


def _source(files: tuple[str, ...]) -> str:
    folder = resources.files("hwsim.kernels")
    return "".join(f'#line 1 "{name}"\n{(folder / name).read_text("utf-8")}' for name in files)


def _processor() -> Any:
    """Machines that share a home folder and a device name may still differ in instructions."""
    return np.show_config("dicts").get("SIMD Extensions")


def _store(path: Path, binary: bytes) -> None:
    """Write under another name, then rename, so that no process ever reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(binary).digest() + binary)
    os.replace(file.name, path)
