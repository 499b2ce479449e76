"""The GPU kernel family: work-group tiles in local memory, with all chips in one launch."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hwsim.engines.opencl.family import DType, Family, Variant
from hwsim.engines.opencl.plan import ABSENT, PHOTONS, STAGES, Call, Plan

_MULTIPLY = ("lanes.cl", "gpu_multiply.cl")
_FIR = ("lanes.cl", "plan.cl", "gpu_fir.cl")
_READ = (*STAGES, "gpu_slots.cl", "stages.cl", "gpu_read.cl")
_WORKSPACE_BYTES = 256 << 20
_MANY_OUTPUTS = 16  # from here on, a filter bank fills the tiles of a product
NARROW = 32  # the most columns of a narrow matrix
PART = 512  # the most columns for one team, where they do not depend on each other
TEAM = 32  # the most work items in a team
OWNED = 8  # the fewest rows or columns for each of them

# (DOWN, ACROSS, TALL, BROAD, DEPTH) of gpu_multiply.cl, and (GROUP, EACH) of gpu_fir.cl.
TILINGS: dict[str, list[Variant]] = {
    "large": [(16, 16, 8, 8, 8), (16, 8, 8, 8, 8), (8, 8, 8, 8, 8)],
    "small": [(16, 16, 4, 4, 16), (8, 8, 4, 4, 16), (16, 8, 4, 4, 16)],
    "narrow": [(16, 8, 4, 4, 16), (8, 8, 4, 4, 16), (32, 8, 4, 4, 8)],
    "filter": [(128, 9), (256, 9), (128, 15), (64, 9)],
}
# For devices that can run none of those.
_LEAST_TILINGS: list[Variant] = [(4, 4, 4, 4, 4), (1, 1, 4, 4, 2)]
_LEAST_FILTERS: list[Variant] = [(16, 5), (1, 5)]


class Operand(NamedTuple):
    """Where a matrix of a product lies in its buffer."""

    buffer: Any
    start: int
    chip_step: int
    pitch: int


class GPU(Family):
    def variants(self) -> dict[str, list[Variant]]:
        found = {}
        for work, tilings in TILINGS.items():
            least = _LEAST_FILTERS if work == "filter" else _LEAST_TILINGS
            found[work] = [*filter(self._fits, tilings)] or [*filter(self._fits, least)][:1]
        return found

    def _fits(self, variant: Variant) -> bool:
        device = self.runtime.device
        if len(variant) == 2:
            items, values = variant[0], variant[0] * (variant[1] + 2)
        else:
            down, across, tall, broad, depth = variant
            items, values = down * across, 2 * depth * (down * tall + across * broad + 8)
        room = device.local_mem_size // (8 if self.runtime.fp64 else 4)
        return items <= self.runtime.most_items and values <= room

    def product(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        x, matrix, y = buffers
        signal = Operand(x, call.x_start, call.x_step, plan.inputs)
        out = Operand(y, call.y_start, call.vectors * plan.columns, plan.columns)
        self.multiply(
            dtype, plan, call, signal, _weights(plan, call, matrix, call.matrix_step), out
        )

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
        plan = plan._replace(slots=-(-plan.slots // 8) * 8)  # whole sectors of memory
        each = plan.slots * dtype.itemsize
        room = max(min(_WORKSPACE_BYTES, self.runtime.max_allocation) // each, 1)
        slots = self.runtime.workspace(min(room, call.chips * call.vectors) * each)
        for piece in _pieces(plan, call, room):
            self._read(dtype, plan, piece, slots, *buffers)

    def _read(self, dtype: DType, plan: Plan, call: Call, slots: Any, *buffers: Any) -> None:
        x, matrix, variance, power, table, ledger, y = buffers
        runtime, vectors = self.runtime, call.chips * call.vectors
        group = 1 << min(4 * runtime.group, runtime.most_items).bit_length() - 1
        defines: dict[str, Any] = {**runtime.lanes(dtype), **PHOTONS, "GROUP": group}
        structs = plan.packed, call.packed

        def start(name: str, step: Any, values: int, width: int, again: Any = None) -> None:
            # Sums depend on the size of a team, so that must not depend on the batch.
            size = min(1 << max(values // OWNED, 1).bit_length() - 1, TEAM, group)
            items = -(-vectors * -(-plan.columns // width) * size // group) * group
            args = struct.pack("6i", *step, size, width, not apart), x, table, ledger, slots, y
            kernel = runtime.kernel(_READ, name, **defines)
            runtime.enqueue(kernel, (items,), *structs, *args, again, local=(group,))

        def part(first: int) -> Operand:
            return Operand(slots, first, call.vectors * plan.slots, plan.slots)

        products = [
            (matrix, call.matrix_step, plan.drive, plan.value),
            (variance, call.variance_step, plan.squares, plan.variance),
            (power, call.power_step, plan.drive, plan.both),
        ]
        # Columns that depend on each other are converted together, and noise comes in pairs.
        loose = min(plan.columns, PART)
        width = plan.width if plan.coupled else loose
        apart = width % 2 == 1 and width < plan.columns
        fresh = call._replace(lead=0)
        for block, top in enumerate(range(0, plan.rows, plan.block)):
            rows = min(plan.block, plan.rows - top)
            tile = plan._replace(rows=rows, inputs=rows)
            for attempt in range(plan.retries + 1):
                for index in range(plan.pass_count):
                    step = block, attempt, index
                    start("drive_again" if attempt or index else "drive", step, rows, plan.columns)
                    for held, chip_step, source, target in products:
                        if target != ABSENT:
                            weights = _weights(plan, call, held, chip_step, top)
                            self.multiply(dtype, tile, fresh, part(source), weights, part(target))
                    if apart:
                        start("perturb", step, loose, loose)
                    start("sense", step, width, width)
                if not plan.retries:
                    break
                again = runtime.upload(np.zeros(1, np.uint32), True)
                start("review", step, width, width, again)
                if not runtime.download(again, (1,), np.uint32)[0]:
                    break

    def work_of(self, chips: int, vectors: int, columns: int) -> str:
        """The class of a product. Large tiles need enough work to fill them and the device."""
        if columns <= NARROW:
            return "narrow"
        down, across, tall, broad, _ = self.chosen["large"]
        tiles = chips * -(-vectors // (down * tall)) * -(-columns // (across * broad))
        filled = chips * vectors * columns / (tiles * down * tall * across * broad)
        return "large" if tiles >= self.runtime.compute_units and filled > 0.7 else "small"

    def multiply(
        self, dtype: DType, plan: Plan, call: Call, a: Operand, b: Operand, out: Operand
    ) -> None:
        runtime, work = self.runtime, self.work_of(call.chips, call.vectors, plan.columns)
        down, across, tall, broad, depth = self.chosen[work]
        kernel = runtime.kernel(
            _MULTIPLY,
            "multiply",
            **runtime.lanes(dtype),
            DOWN=down,
            ACROSS=across,
            TALL=tall,
            BROAD=broad,
            DEPTH=depth,
            TRANSPOSED=plan.column_step != 1,
            DELAYED=plan.inputs < plan.rows,
        )
        tiles = (
            call.chips * -(-call.vectors // (down * tall)) * -(-plan.columns // (across * broad))
        )
        sizes = call.vectors, plan.columns, plan.rows, plan.inputs, call.lead
        job = struct.pack("14q", *a[1:], *b[1:], *out[1:], *sizes)
        buffers, group = (a.buffer, b.buffer, out.buffer), down * across
        runtime.enqueue(kernel, (tiles * group,), job, *buffers, local=(group,))


def _weights(plan: Plan, call: Call, held: Any, step: int, top: int = 0) -> Operand:
    start = call.first_chip * step + top * plan.row_step
    return Operand(held, start, step, plan.row_step * plan.column_step)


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
