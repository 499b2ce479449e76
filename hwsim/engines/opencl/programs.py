"""Programs from the files in `kernels/`: out of a user's binaries, the cache, or the compiler."""

import hashlib
import os
import tempfile
import warnings
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from platformdirs import user_cache_path
from pyopencl.characterize import has_src_build_cache

from hwsim.engines.choice import Unfit
from hwsim.errors import InputError

# PyOpenCL's public `Program` adds a cache and an include path of its own.
_Program: Any = cl._Program  # type: ignore[attr-defined]


class BuildError(RuntimeError):
    """A program did not compile. The message holds the compiler's log."""


def label_of(device: cl.Device) -> str:
    """The device's name with its platform's: two runtimes may offer the same processor."""
    return f"{device.name.strip()} ({device.platform.name.strip()})"


def source_of(files: tuple[str, ...], defines: dict[str, int | str]) -> str:
    """One self-contained text: the definitions, and then the files."""
    folder = resources.files("hwsim.kernels")
    lines = [f"#define {k} {v if isinstance(v, str) else int(v)}\n" for k, v in defines.items()]
    lines += [f'#line 1 "{name}"\n{(folder / name).read_text("utf-8")}' for name in files]
    return "".join(lines)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def stem_of(files: tuple[str, ...], source: str) -> str:
    """What an exported program is called. A binary of any other source has another name."""
    return f"{Path(files[-1]).stem}_{digest(source)[:12]}"


def cache_path(device: cl.Device, folder: str, *identity: Any) -> Path:
    """Where to keep something that holds only for this device, driver and `identity`."""
    # Machines that share a home folder and a device name may still differ in instructions.
    processor = np.show_config("dicts").get("SIMD Extensions")
    key = repr((label_of(device), device.driver_version, processor, identity))
    return user_cache_path("hwsim") / folder / digest(key)


def store(path: Path, content: bytes) -> None:
    """Write under another name, then rename, so that no process ever reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(content).digest() + content)
    os.replace(file.name, path)


def recall(path: Path) -> bytes | None:
    """What `store` wrote, or None if the file is missing or damaged."""
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def build(context: cl.Context, device: cl.Device, source: str, *more: str) -> Any:
    """Compile `source`, or load the binary that an earlier process left."""
    # Without -w, some compilers write their warnings straight to the process's stderr.
    options = ["-cl-std=CL1.2", "-w", *more]
    exact = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    if exact:  # a converter's ties depend on the last bit of a quotient
        options.append("-cl-fp32-correctly-rounded-divide-sqrt")
    if has_src_build_cache(device) or more:
        return _finish(_Program(context, source), device, options)

    path = cache_path(device, "kernels", options, source)
    if (binary := recall(path)) is not None:
        with suppress(cl.Error, BuildError):
            return _finish(_Program(context, [device], [binary]), device, options)
    program = _finish(_Program(context, source), device, options)
    with suppress(OSError, cl.Error):  # a read-only home only costs time
        store(path, program.get_info(cl.program_info.BINARIES)[0])
    return program


def load(context: cl.Context, device: cl.Device, folder: Path, stem: str) -> Any:
    """The program that the user has compiled from an exported source."""
    path = folder / f"{stem}.aocx"
    if not path.is_file():
        raise Unfit(f"{path} is missing: compile it from what `hwsim kernels export` writes")
    try:
        return _finish(_Program(context, [device], [path.read_bytes()]), device, [])
    except (OSError, cl.Error, BuildError) as error:
        raise InputError(f"{path} is not a program for {label_of(device)}: {error}") from None


def _finish(program: Any, device: cl.Device, options: list[str]) -> Any:
    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
        try:
            program.build(" ".join(options).encode(), [device])
        except cl.Error as error:
            raise BuildError(f"a kernel did not build on {label_of(device)}: {error}") from None
    return program
