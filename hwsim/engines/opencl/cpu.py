"""The CPU kernel family: register tiles on native vectors, with one work item on each core."""

from math import lcm
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from hwsim.engines.opencl.plan import PHOTONS, STAGES, Call, Plan
from hwsim.engines.opencl.runtime import Runtime

_PRODUCT = ("lanes.cl", "plan.cl", "cpu_lanes.cl", "cpu_multiply.cl", "cpu_product.cl")
_FIR = ("lanes.cl", "plan.cl", "cpu_lanes.cl", "cpu_fir.cl")
_READ = (*STAGES, "cpu_lanes.cl", "stages.cl", "cpu_multiply.cl", "sequence.cl", "cpu_read.cl")
_LONG_TILE = 12  # as in cpu_fir.cl


class Tiling(NamedTuple):
    """A register tile of `groups` vector registers by `columns`, run `depth` rows at a time."""

    groups: int
    columns: int
    depth: int


class CPU:
    """Enqueues the kernels. Arguments are buffers, and the caller holds the runtime's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        # 512-bit vectors come with 32 registers, and narrower ones may have only 16.
        self.tiling = Tiling(3, 8, 128) if runtime.vector_width >= 16 else Tiling(3, 4, 256)
        self._prefetch = runtime.device.type == cl.device_type.CPU  # simulators lack the built-in
        self._tickets = runtime.upload(np.zeros(2, np.uint32), writable=True)

    def product(self, dtype: np.dtype[Any], plan: Plan, call: Call, *buffers: Any) -> None:
        self._multiply(_PRODUCT, "product", {}, dtype, plan, call, buffers)

    def read(self, dtype: np.dtype[Any], plan: Plan, call: Call, *buffers: Any) -> None:
        self._multiply(_READ, "read_tiles", PHOTONS, dtype, plan, call, buffers)

    def fir(self, dtype: np.dtype[Any], plan: Plan, call: Call, *buffers: Any) -> None:
        lanes = self.runtime.lanes(dtype)
        width = lanes["LANES"]
        groups = 6 if self.runtime.vector_width >= 16 else 3
        kernel = self.runtime.kernel(_FIR, "fir", **lanes, FIR_GROUPS=groups)
        span = _LONG_TILE * max(1, 32 // (plan.inputs + plan.columns))
        history = -(-(plan.delays - 1) // width)
        slots = plan.inputs * (history + span) + plan.columns * span
        jobs = call.chips * -(-call.vectors // (span * width))
        self._start(kernel, jobs, slots * width * dtype.itemsize, plan, call, buffers, span)

    def _multiply(
        self,
        files: tuple[str, ...],
        name: str,
        defines: dict[str, str],
        dtype: np.dtype[Any],
        plan: Plan,
        call: Call,
        buffers: tuple[Any, ...],
    ) -> None:
        runtime, (groups, columns, depth) = self.runtime, self.tiling
        lanes = runtime.lanes(dtype)
        kernel = runtime.kernel(
            files,
            name,
            **lanes,
            **defines,
            PREFETCH=self._prefetch,
            GROUPS=groups,
            COLUMNS=columns,
            DEPTH=depth,
        )
        runs = call.chips * -(-call.vectors // (groups * lanes["LANES"]))
        # With too few runs for the cores, the columns are shared out too. Noise comes in pairs.
        unit = lcm(2, plan.width) if plan.coupled else 64
        part = -(-plan.columns // (unit * max(runtime.compute_units // runs, 1))) * unit
        size = groups * plan.slots * lanes["LANES"] * dtype.itemsize
        self._start(kernel, runs * -(-plan.columns // part), size, plan, call, buffers, part)

    def _start(
        self,
        kernel: cl.Kernel,
        jobs: int,
        size: int,
        plan: Plan,
        call: Call,
        buffers: tuple[Any, ...],
        job_size: int,
    ) -> None:
        runtime = self.runtime
        items = min(jobs, runtime.compute_units)
        args = (*buffers, runtime.workspace(items * size), self._tickets, np.int32(job_size))
        runtime.enqueue(kernel, (items,), plan.packed, call.packed, *args, local=(1,))
