"""Find the OpenCL devices, test them, and choose one."""

import logging
import os
import threading
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import metadata

import numpy as np
import pyopencl as cl

from hwsim.engines.opencl.programs import BuildError, label_of
from hwsim.engines.opencl.runtime import FAMILIES, Out, Runtime, family_of, has_fp64
from hwsim.errors import InputError

HOW_TO_GET_ONE = (
    'Get one with `pip install "hwsim[cpu]"` on x86-64 Linux, '
    "or install PoCL or your GPU's driver."
)

SUBSTITUTE: ContextVar[Runtime | None] = ContextVar("substitute", default=None)
"""A runtime that takes the place of every device, while kernels are being exported."""

_LOG = logging.getLogger("hwsim")
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Device:
    """An OpenCL device, and whether it works."""

    index: int
    """What `device=` or HWSIM_DEVICE takes to pick it. The first that passes is the default."""
    name: str
    platform: str
    kind: str
    """CPU, GPU or FPGA: the kernel family that it gets."""
    compute_units: int
    memory_bytes: int
    fp64: bool
    passes: bool
    reason: str
    """Why it failed its test kernel, or else empty."""


def list_devices() -> list[Device]:
    """Every device, in order of preference, after running the test kernel on it."""
    with _LOCK:
        return [_describe(index, device) for index, device in enumerate(_devices())]


def choose(wanted: int | str | None = None) -> Runtime | None:
    """The first working device, or None.

    `wanted` is an index or part of a name, and must work. It may end in a kernel family: `0:gpu`.
    """
    if _owner() == os.getpid():
        with _LOCK:
            return SUBSTITUTE.get() or _choose(wanted)
    if wanted is not None:
        raise InputError(f"device {wanted!r} cannot be used: {absence()}")
    return None


def runtime_on(queue: cl.CommandQueue, wanted: int | str | None) -> Runtime:
    """A runtime on a user's own queue, which must be on the device that was `wanted`, if any."""
    named = None if wanted is None else choose(wanted)
    if named is not None and named.device != queue.device:
        raise InputError(
            f"the array is on {label_of(queue.device)}, but the chips use {named.name}"
        )
    runtime = Runtime(queue.device, named.family if named else None, queue)
    if reason := probe(runtime):
        raise InputError(f"{runtime.name} failed its test kernel: {reason}")
    return runtime


def probe(runtime: Runtime) -> str:
    """Why the device fails the test kernel, or nothing if it passes."""
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    try:
        runtime.launch(runtime.kernel(("probe.cl",), "probe"), x.shape, x, Out(y))
    except (cl.Error, BuildError, InputError) as error:
        return str(error)
    return "" if np.allclose(y, 3 * x) else "it gave wrong values"


def absence() -> str:
    """Why there is no device to use, and what to do about it."""
    if _owner() != os.getpid():
        return "OpenCL does not survive a fork. Start worker processes with 'spawn'."
    return f"no working OpenCL device was found. {HOW_TO_GET_ONE}"


@cache
def announce_numpy() -> None:
    """Say, once per process, that NumPy is doing all the work."""
    _LOG.warning("hwsim is running on its slower NumPy engine: %s", absence())


@cache
def _owner() -> int:
    """The process that started OpenCL. A forked child inherits the answer, and would hang."""
    return os.getpid()


@cache
def _choose(wanted: int | str | None) -> Runtime | None:
    labels = [label_of(device) for device in _devices()]
    name, colon, family = str(wanted).lower().rpartition(":")
    if not colon or family not in FAMILIES:
        name, family = str(wanted).lower(), ""
    if wanted is None:
        matches = list(range(len(labels)))
    elif name.isdecimal():
        matches = [index for index in range(len(labels)) if index == int(name)]
    else:
        matches = [i for i, label in enumerate(labels) if name in _aliases(label)]
    failures = []
    for index in matches:
        runtime, reason = _open(index, family or family_of(_devices()[index]))
        if runtime is not None:
            break
        failures.append(f"{labels[index]} failed its test kernel: {reason}")
    else:
        runtime = None
    if runtime is None and wanted is not None:
        known = "; ".join(f"{index}: {label}" for index, label in enumerate(labels))
        listing = f"The devices are {known}." if known else f"There is none. {HOW_TO_GET_ONE}"
        raise InputError("\n".join(failures) or f"no OpenCL device matches {wanted!r}. {listing}")
    for failure in failures:
        _LOG.warning("hwsim is passing over a device. %s", failure)
    return runtime


def _aliases(label: str) -> str:
    return label.lower().replace("portable computing language", "portable computing language pocl")


def _describe(index: int, device: cl.Device) -> Device:
    runtime, reason = _open(index, family_of(device))
    return Device(
        index=index,
        name=device.name.strip(),
        platform=device.platform.name.strip(),
        kind=family_of(device).upper(),
        compute_units=device.max_compute_units,
        memory_bytes=device.global_mem_size,
        fp64=has_fp64(device),
        passes=runtime is not None,
        reason=reason,
    )


@cache
def _open(index: int, family: str) -> tuple[Runtime | None, str]:
    """The device's runtime if it passes the test kernel, or else the reason."""
    try:
        runtime = Runtime(_devices()[index], family)
    except cl.Error as error:
        return None, str(error)
    return (None, reason) if (reason := probe(runtime)) else (runtime, "")


@cache
def _devices() -> list[cl.Device]:
    """CPUs come first, since theirs are the kernels that have been tuned; then GPUs; then FPGAs."""
    _owner()
    found: list[cl.Device] = []
    for platform in _platforms():
        try:
            found += platform.get_devices()
        except cl.Error as error:
            _LOG.warning("hwsim is passing over the platform %s: %s", platform.name, error)
    return sorted(found, key=lambda device: list(FAMILIES).index(family_of(device)))


def _platforms() -> list[cl.Platform]:
    """Ask the loader, which reads its variables once, with pip's Intel runtime added to them."""
    before = os.environ.get("OCL_ICD_FILENAMES")
    libraries = [*filter(None, (before or "").split(os.pathsep)), *_pip_runtimes()]
    if libraries:
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys(libraries))
    try:
        return list(cl.get_platforms())
    except cl.Error:  # the loader's way of saying that there is none
        return []
    finally:
        if before is None:
            os.environ.pop("OCL_ICD_FILENAMES", None)
        else:
            os.environ["OCL_ICD_FILENAMES"] = before


def _pip_runtimes() -> list[str]:
    """The wheel's own `.icd` file names a path that does not exist, so no loader finds it."""
    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return []
    return [os.path.normpath(file.locate()) for file in files if file.name == "libintelocl.so"]
