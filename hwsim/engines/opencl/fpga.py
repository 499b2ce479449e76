"""The FPGA kernel family: one single-work-item pipeline for each shape and set of effects."""

from typing import Any

from hwsim.engines.choice import Unfit
from hwsim.engines.opencl.family import DType, Family
from hwsim.engines.opencl.plan import PHOTONS, STAGES, Call, Plan
from hwsim.engines.opencl.programs import digest

type Numbers = tuple[int, ...]

_FILES = (*STAGES, "fpga_slots.cl", "stages.cl", "fpga_multiply.cl", "sequence.cl", "fpga_tasks.cl")

MOST_MULTIPLIERS = 512
"""A filter with more taps shares the few multipliers of a product."""


class FPGA(Family):
    def product(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        self._start("product", (self._slots(dtype, plan),), plan, dtype, call, buffers)

    def fir(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        if plan.rows * plan.columns > MOST_MULTIPLIERS:
            self.product(dtype, plan, call, *buffers)
        else:
            self._start("fir", (plan.rows, plan.inputs, plan.columns), (), dtype, call, buffers)

    def read(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        self._start("read", (self._slots(dtype, plan),), plan, dtype, call, buffers)

    def _slots(self, dtype: DType, plan: Plan) -> int:
        size, most = plan.slots * dtype.itemsize, self.runtime.device.local_mem_size
        if size > most:
            raise Unfit(
                f"{self.runtime.name} has {most:,} bytes of local memory, "
                f"and one vector of this array needs {size:,}"
            )
        return plan.slots

    def _start(
        self, kind: str, sizes: Numbers, plan: Numbers, dtype: DType, call: Call, buffers: Any
    ) -> None:
        constants, fields = (", ".join(map(str, numbers)) for numbers in (sizes, plan))
        runtime, name = self.runtime, f"{kind}_{digest(f'{constants}; {fields}')[:8]}"
        # OpenCL C 1.2 has no variadic macros, so the plan cannot be among the arguments.
        line = f"#define {name}_PLAN {fields}\n" * bool(plan)
        line += f"{kind.upper()}_KERNEL({name}, {constants})\n"
        kernel = runtime.kernel(_FILES, name, line, **runtime.lanes(dtype), **PHOTONS)
        runtime.enqueue(kernel, (1,), call.packed, *buffers, local=(1,))
