"""One OpenCL device: its limits, its programs, and launches that take NumPy arrays."""

import hashlib
import os
import tempfile
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import resources
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray
from platformdirs import user_cache_path
from pyopencl.characterize import has_src_build_cache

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
        self.fp64 = has_fp64(device)
        self.max_allocation = device.max_mem_alloc_size
        """The size in bytes of the largest buffer."""
        self.compute_units = device.max_compute_units
        # Intel's CPU runtime gives 1 as its preferred width, whatever the processor has.
        self.vector_width = device.native_vector_width_float if self.cpu else 1
        """The 32-bit lanes of one vector register."""
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self._programs: dict[Any, Any] = {}
        self._kernels: dict[Any, cl.Kernel] = {}
        self._lock = threading.RLock()

    def kernel(self, files: tuple[str, ...], name: str, **defines: int | str) -> cl.Kernel:
        """The kernel `name` of the program that joins `files`, such as `("product.cl",)`."""
        program = (files, *defines.items())
        if (name, program) not in self._kernels:
            with self._lock:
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

    def allocate(self, size: int) -> cl.Buffer:
        """`size` bytes on the device, for kernels to fill."""
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def download(self, buffer: cl.Buffer, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """A copy of what `buffer` holds."""
        array = empty(shape, dtype)
        cl.enqueue_copy(self.queue, array, buffer)
        return array

    def launch(
        self, kernel: cl.Kernel, size: Sequence[int], *args: Any, local: Sequence[int] | None = None
    ) -> None:
        """Run `size` work items, in groups of `local`, and wait for them.

        An argument is a buffer, a NumPy scalar, an array to read (any strides, not empty), an
        `Out`, or None for a null pointer. A CPU device works on the arrays' own memory.
        """
        bound = [self._bind(arg) for arg in args]
        with self._lock:  # a kernel holds its arguments until it is enqueued
            for index, arg in enumerate(bound):
                kernel.set_arg(index, arg)
            event = cl.enqueue_nd_range_kernel(
                self.queue, kernel, tuple(size), None if local is None else tuple(local)
            )
        try:
            for arg, buffer in zip(args, bound, strict=True):
                if isinstance(arg, Out):
                    # A buffer that lies in the array itself is not copied by this.
                    event = cl.enqueue_copy(self.queue, arg.array, buffer, is_blocking=False)
        finally:
            event.wait()

    def _bind(self, arg: Any) -> Any:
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
