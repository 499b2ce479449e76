"""Write the FPGA sources and test vectors for whatever a piece of work launches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from hwsim.engines.engine import Engine
from hwsim.engines.opencl import devices, programs
from hwsim.engines.opencl.runtime import Runtime
from hwsim.errors import InputError

_TYPES = {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8", "float": "f4", "double": "f8"}
_README = """\
# FPGA kernels from hwsim

Each `.cl` file is self-contained. Compile it with the Intel FPGA SDK for OpenCL, and keep its name:

```sh
{commands}
```

Use `-march=emulator` in place of `-board=BOARD` for the emulator. Then set `HWSIM_BINARIES` to this
folder and `HWSIM_DEVICE` to the board, and run the same work. Under the default engine, float
work that has no kernel here goes to NumPy.

`vectors/PROGRAM.KERNEL.npz` holds one launch, as run on {device}.
It has `program`, `kernel`, `global_size`, `local_size` and, for argument I, either `value_I` (its
bytes), or `before_I` and `after_I` (a buffer), or nothing (a null pointer).
Floats should agree to rounding, which may move a converter by one code.
"""


@contextmanager
def export(out: str | Path) -> Iterator[list[Path]]:
    """Export the kernels that `engine="opencl"` launches inside the block, to a new folder.

    The work runs on the default device. The list holds the sources once the block has ended.
    """
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something: name a new or empty folder")
    runtime = Engine("opencl").runtime(True)
    assert runtime is not None
    recorder = _Recorder(runtime.device)
    written: list[Path] = []
    devices.probe(recorder)
    token = devices.SUBSTITUTE.set(recorder)
    try:
        yield written
    finally:
        devices.SUBSTITUTE.reset(token)
    if len(recorder.sources) == 1:
        raise InputError(
            'the work launched no kernel, so there is none to export: use engine="opencl"'
        )
    try:
        written += recorder.write(folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error}") from None


class _Recorder(Runtime):
    """Runs the FPGA family, and keeps each program's text and each kernel's first launch."""

    def __init__(self, device: cl.Device) -> None:
        super().__init__(device, "fpga")
        self.sources: dict[str, str] = {}
        self.launches: dict[tuple[str, str], dict[str, Any]] = {}
        self._stems: dict[cl.Kernel, str] = {}

    def _make(self, stem: str, source: str, line: str, name: str) -> cl.Kernel:
        # One file takes all of a design's shapes, since changing programs reconfigures the chip.
        self.sources[stem] = self.sources.get(stem, source) + line
        program = programs.build(self.context, self.device, source + line, "-cl-kernel-arg-info")
        self._stems[kernel := cl.Kernel(program, name)] = stem
        return kernel

    def enqueue(
        self, kernel: cl.Kernel, size: Sequence[int], *args: Any, local: Sequence[int] | None = None
    ) -> None:
        stem, name = key = self._stems[kernel], kernel.function_name
        if key in self.launches:
            super().enqueue(kernel, size, *args, local=local)
            return
        launch: dict[str, Any] = {
            "program": stem,
            "kernel": name,
            "global_size": size,
            "local_size": local or (),
        }
        for index, arg in enumerate(args):
            if isinstance(arg, bytes | np.generic):
                launch[f"value_{index}"] = np.frombuffer(np.asarray(arg).tobytes(), np.uint8)
        launch |= self._buffers("before", kernel, args)
        super().enqueue(kernel, size, *args, local=local)
        self.launches[key] = launch | self._buffers("after", kernel, args)

    def allocate(self, size: int) -> cl.Buffer:
        """Zeroed, so that no test vector holds what the memory was last used for."""
        self.require(size)
        return self.upload(np.zeros(size, np.uint8), writable=True)

    def _buffers(self, when: str, kernel: cl.Kernel, args: Any) -> dict[str, Any]:
        double = "#define DOUBLE 1\n" in self.sources[self._stems[kernel]]
        types = _TYPES | dict.fromkeys(("real", "realv"), "f8" if double else "f4")
        found = {}
        for index, arg in enumerate(args):
            if isinstance(arg, cl.Buffer):
                name = str(kernel.get_arg_info(index, cl.kernel_arg_info.TYPE_NAME)).strip("* ")
                raw = self.download(arg, (arg.size,), np.uint8)
                found[f"{when}_{index}"] = raw.view(types.get(name, "u1"))
        return found

    def write(self, folder: Path) -> list[Path]:
        (folder / "vectors").mkdir(parents=True)
        for stem, source in self.sources.items():
            (folder / f"{stem}.cl").write_text(source, "utf-8")
        for (stem, name), launch in self.launches.items():
            np.savez_compressed(folder / "vectors" / f"{stem}.{name}.npz", **launch)
        commands = "\n".join(f"aoc -board=BOARD {stem}.cl -o {stem}.aocx" for stem in self.sources)
        text = _README.format(commands=commands, device=programs.label_of(self.device))
        (folder / "README.md").write_text(text, "utf-8")
        return [folder / f"{stem}.cl" for stem in self.sources]
