"""The GPU kernel family: work-group tiles in local memory, with all chips in one launch."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from hwsim.engines.opencl.family import DType, Family, Variant
from hwsim.engines.opencl.plan import ABSENT, PHOTONS, STAGES, Call, Plan

_MULTIPLY = ("lanes.cl", "gpu_multiply.cl")
_FIR = ("lanes.cl", "plan.cl", "gpu_fir.cl")
_READ = (*STAGES, "gpu_slots.cl", "stages.cl", "gpu_read.cl")
_WORKSPACE_BYTES = 256 << 20
_SQUARE = 16  # as in gpu_read.cl
_SPAN = 8  # columns for one work item of `sense`
_MANY_OUTPUTS = 16  # from here on, a filter bank fills the tiles of a product

Operand = tuple[int, int, int, int, int, int, int]
"""start, chip_step, lines, line_step, term_step, inputs, lead: see gpu_multiply.cl."""


class GPU(Family):
    def variants(self) -> dict[str, list[Variant]]:
        """(SIDE, EACH, DEPTH) for matrices, and (GROUP, EACH) for filters."""
        device = self.runtime.device
        items = min(device.max_work_group_size, device.max_work_item_sizes[0])
        values = device.local_mem_size // (8 if self.runtime.fp64 else 4)
        tilings = [
            (16, 4, 16),
            (16, 8, 8),
            (16, 2, 32),
            (8, 4, 16),
            (8, 8, 8),
            (4, 4, 8),
            (1, 4, 4),
        ]
        matrix: list[Variant] = [
            (side, each, depth)
            for side, each, depth in tilings
            if side * side <= items and 2 * depth * (side * each + 1) <= values
        ]
        filters: list[Variant] = [
            (group, each)
            for group, each in [(128, 4), (256, 4), (128, 8), (64, 4), (16, 4), (1, 4)]
            if group <= items and group * (each + 2) <= values
        ]
        # The smallest tilings are only there for devices that can run no other.
        matrix, filters = matrix[:5], filters[:4]
        return {
            "small": sorted(matrix, key=lambda v: v[0] * v[1]),
            "large": matrix,
            "filter": filters,
        }

    def product(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        signal = call.x_start, call.x_step, call.vectors, plan.inputs, 1, plan.inputs, call.lead
        weights = _weights(plan, call, call.matrix_step, 0)
        out = call.y_start, call.vectors * plan.columns
        self._multiply(dtype, plan, call.chips, signal, weights, plan.rows, out, *buffers)

    def fir(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        if plan.columns >= _MANY_OUTPUTS:
            self.product(dtype, plan, call, *buffers)
            return
        runtime, (group, each) = self.runtime, self.chosen["filter"]
        kernel = runtime.kernel(_FIR, "fir", **runtime.lanes(dtype), GROUP=group, EACH=each)
        groups = call.chips * -(-call.vectors // (group * each)) * plan.columns
        runtime.enqueue(
            kernel, (groups * group,), plan.packed, call.packed, *buffers, local=(group,)
        )

    def read(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        each = plan.slots * dtype.itemsize
        room = max(min(_WORKSPACE_BYTES, self.runtime.max_allocation) // each, 1)
        slots = self.runtime.workspace(min(room, call.chips * call.vectors) * each)
        for piece in _pieces(plan, call, room):
            self._read(dtype, plan, piece, slots, *buffers)

    def _read(self, dtype: DType, plan: Plan, call: Call, slots: Any, *buffers: Any) -> None:
        x, matrix, variance, power, table, ledger, y = buffers
        runtime, vectors = self.runtime, call.chips * call.vectors
        group, lanes = runtime.group, runtime.lanes(dtype)

        def start(name: str, items: int, *args: Any) -> None:
            kernel = runtime.kernel(_READ, name, **lanes, **PHOTONS, GROUP=group)
            values = (np.int32(arg) if isinstance(arg, int) else arg for arg in args)
            size = (-(-items // group) * group,)
            runtime.enqueue(kernel, size, plan.packed, call.packed, *values, local=(group,))

        def exchange(top: int, rows: int, unloads: bool) -> None:
            squares = call.chips * -(-call.vectors // _SQUARE) * -(-rows // _SQUARE)
            start("exchange", squares * group, x, y, slots, top, rows, unloads)

        products = [
            (matrix, call.matrix_step, plan.drive, plan.value),
            (variance, call.variance_step, plan.squares, plan.variance),
            (power, call.power_step, plan.drive, plan.both),
        ]
        # Columns that depend on each other are converted together, once all have their noise.
        senses = [(_SPAN, 1, 0), (plan.width, 0, 1)] if plan.coupled else [(_SPAN, 1, 1)]
        chip_step = plan.slots * call.vectors
        for block, top in enumerate(range(0, plan.rows, plan.block)):
            rows = min(plan.block, plan.rows - top)
            exchange(top, rows, False)
            for attempt in range(plan.retries + 1):
                again = runtime.upload(np.zeros(1, np.uint32), True) if plan.retries else None
                for index in range(plan.pass_count):
                    state = struct.pack("3i", block, attempt, index), table, ledger, slots
                    start("drive", vectors, *state)
                    for held, step, source, target in products:
                        if target != ABSENT:
                            left = _weights(plan, call, step, top)
                            right = (
                                source * call.vectors,
                                chip_step,
                                call.vectors,
                                1,
                                call.vectors,
                                rows,
                                0,
                            )
                            out = target * call.vectors, chip_step
                            self._multiply(
                                dtype, plan, call.chips, left, right, rows, out, held, slots, slots
                            )
                    for width, *work in senses:
                        start(
                            "sense",
                            vectors * -(-plan.columns // width),
                            *state,
                            again,
                            width,
                            *work,
                        )
                if again is None or not runtime.download(again, (1,), np.uint32)[0]:
                    break
        exchange(0, plan.columns, True)

    def _multiply(
        self,
        dtype: DType,
        plan: Plan,
        chips: int,
        left: Operand,
        right: Operand,
        terms: int,
        out: tuple[int, int],
        *buffers: Any,
    ) -> None:
        runtime, (side, each, depth) = self.runtime, self.tiling(plan)
        lanes = runtime.lanes(dtype)
        kernel = runtime.kernel(_MULTIPLY, "multiply", **lanes, SIDE=side, EACH=each, DEPTH=depth)
        groups = chips * -(-left[2] // (side * each)) * -(-right[2] // (side * each))
        sizes = struct.pack("7q", *left), struct.pack("7q", *right), np.int32(terms)
        args = *sizes, *map(np.int64, out), *buffers
        runtime.enqueue(kernel, (groups * side * side,), *args, local=(side * side,))


def _weights(plan: Plan, call: Call, step: int, top: int) -> Operand:
    start = call.first_chip * step + top * plan.row_step
    return start, step, plan.columns, plan.column_step, plan.row_step, plan.rows, 0


def _pieces(plan: Plan, call: Call, room: int) -> Iterator[Call]:
    """Calls of at most `room` vectors: whole chips, or else runs of one chip's vectors."""
    chips = max(room // call.vectors, 1)
    for chip in range(0, call.chips, chips):
        for begin in range(0, call.vectors, room):
            yield call._replace(
                chips=min(chips, call.chips - chip),
                vectors=min(room, call.vectors - begin),
                lead=call.lead + begin,
                x_start=call.x_start + chip * call.x_step,
                y_start=call.y_start + (chip * call.vectors + begin) * plan.columns,
                first_chip=call.first_chip + chip,
                first_vector=call.first_vector + begin,
            )
