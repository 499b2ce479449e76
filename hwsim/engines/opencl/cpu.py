"""The CPU kernel family: register tiles on native vectors, with one work item on each core."""

from math import lcm
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from hwsim.engines.opencl.family import DType, Family, Variant
from hwsim.engines.opencl.plan import PHOTONS, STAGES, Call, Plan

if TYPE_CHECKING:
    from hwsim.engines.opencl.runtime import Runtime

_PRODUCT = ("lanes.cl", "plan.cl", "cpu_lanes.cl", "cpu_multiply.cl", "cpu_product.cl")
_FIR = ("lanes.cl", "plan.cl", "cpu_lanes.cl", "cpu_fir.cl")
_READ = (*STAGES, "cpu_lanes.cl", "stages.cl", "cpu_multiply.cl", "sequence.cl", "cpu_read.cl")
_SHORT_RUNS = (3, 4, 256, 1)
_LONG_RUN = 48  # vectors; with fewer, a group of two registers is too often half empty


class CPU(Family):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._tickets = runtime.upload(np.zeros(2, np.uint32), writable=True)

    def variants(self) -> dict[str, list[Variant]]:
        """(GROUPS, COLUMNS, DEPTH, a group's registers), or for filters (LONG_TILE, FIR_GROUPS)."""
        wide: list[Variant] = [(3, 8, 128, 1), (3, 8, 512, 1), (4, 6, 128, 1), (2, 12, 256, 1)]
        narrow: list[Variant] = [(1, 6, 512, 2), _SHORT_RUNS, (3, 4, 1024, 1), (2, 6, 256, 1)]
        # 512-bit vectors come with 32 registers, and narrower ones may have only 16.
        if self.runtime.vector_width >= 16:
            return {"small": wide, "large": wide, "filter": [(12, 6), (16, 4), (8, 4)]}
        tilings = [*narrow, wide[0]]
        return {"small": tilings, "large": tilings, "filter": [(9, 3), (8, 2), (12, 6)]}

    def product(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        self._multiply(_PRODUCT, "product", dtype, plan, call, buffers)

    def read(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        self._multiply(_READ, "read_tiles", dtype, plan, call, buffers)

    def fir(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        lanes, (tile, groups) = self.runtime.lanes(dtype), self.chosen["filter"]
        kernel = self.runtime.kernel(_FIR, "fir", **lanes, LONG_TILE=tile, FIR_GROUPS=groups)
        width = lanes["LANES"]
        span = tile * max(1, 32 // (plan.inputs + plan.columns))
        history = -(-(plan.delays - 1) // width)
        slots = plan.inputs * (history + span) + plan.columns * span
        jobs = call.chips * -(-call.vectors // (span * width))
        self._start(kernel, jobs, slots * width * dtype.itemsize, plan, call, buffers, span)

    def _multiply(
        self, files: tuple[str, ...], name: str, dtype: DType, plan: Plan, call: Call, buffers: Any
    ) -> None:
        runtime, tiling = self.runtime, self.tiling(plan)
        short = tiling[3] > 1 and call.vectors < _LONG_RUN
        groups, columns, depth, registers = _SHORT_RUNS if short else tiling
        lanes = runtime.lanes(dtype, registers)
        kernel = runtime.kernel(
            files, name, **lanes, **PHOTONS, GROUPS=groups, COLUMNS=columns, DEPTH=depth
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
        buffers: Any,
        job: int,
    ) -> None:
        """Start as many work items as have a core and `size` bytes of workspace."""
        runtime = self.runtime
        items = max(min(jobs, runtime.compute_units, runtime.max_allocation // size), 1)
        args = (*buffers, runtime.workspace(items * size), self._tickets, np.int32(job))
        runtime.enqueue(kernel, (items,), plan.packed, call.packed, *args, local=(1,))
