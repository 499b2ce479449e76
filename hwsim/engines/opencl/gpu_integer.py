"""Launch the kernels that run a whole fixed-point read on a GPU."""

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.engines.integer import Word
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.integer import C_TYPES, FILES, Layout, per_chip, up
from hwsim.engines.opencl.integer_read import fusable, gain_mask, outcome, settings_of, word_of
from hwsim.engines.opencl.plan import Call, dense_plan
from hwsim.engines.opencl.runtime import Runtime
from hwsim.engines.opencl.transfer import feed, result_for

if TYPE_CHECKING:
    from hwsim.engines.integer_mac import Mac
    from hwsim.engines.integer_read import Scaling

_FILES = (*FILES, "plan.cl", "integer_cast.cl", "gpu_integer.cl")
_EACH = 8  # values for one work item to cast


class Launch:
    """All that reads of one shape have in common, kept for as long as the weights and scales."""

    def __init__(
        self,
        runtime: Runtime,
        mac: Mac,
        output: Word,
        weights: Matrix,
        x: Floats,
        scaling: Scaling,
        delays: int,
        most: int | None,
    ) -> None:
        self.runtime, self.scaling, self.shape = runtime, scaling, (x.shape, x.dtype, delays)
        _, self._rows, self._columns = weights.shape
        self._layout = layout = Layout(runtime, mac, most, self._columns, 0)
        settings, start = settings_of(scaling, self._columns), scaling.start
        self._chips = max(
            len(x), weights.shape[0], 1 if start is None else len(start), len(settings)
        )
        self._by_vector = scaling.input_gain is None
        # The kernels count one chip's values in 32 bits.
        values = (x.shape[1] + delays + layout.rows) * max(self._rows, self._columns)
        self.possible = (
            fusable(layout, output, most)
            and layout.fits(self._chips, x, weights, delays)
            and values < 1 << 31
            and (not self._by_vector or 8 * self._chips * values <= runtime.max_allocation)
        )
        if not self.possible:
            return
        start = layout.start(start, self._columns)
        self._own_gains = np.size(scaling.input_gain) > 1
        self._weights, self._start_step = layout.weights(weights), per_chip(start)
        self._tables = runtime.upload(settings), runtime.upload(start)
        sizes = x.shape[2], delays - 1, self._columns, per_chip(settings), self._start_step
        gains = gain_mask(scaling), self._by_vector
        self._read = struct.pack("15q", *sizes, *gains, *word_of(mac.x), *word_of(output))
        defines: dict[str, int | str] = {
            "GIVEN": C_TYPES[x.dtype.str[1:]],
            "DOUBLES": "double",
            "GROUP": runtime.group,
        }
        self._kernels = [
            layout.kernel(_FILES, name, **defines)
            for name in (
                "encode_by_vector" if self._by_vector else "encode",
                "accumulate",
                "decode",
            )
        ]

    def __call__(self, x: Floats) -> tuple[Floats, list[Count]] | None:
        runtime, counts = self.runtime, np.zeros((self._chips, 4), np.int64)
        y, ledger = (
            result_for(x, self._chips, self._columns, np.float64),
            runtime.upload(counts, True),
        )
        feed(
            runtime,
            lambda call, x, y: self._start(call, x, y, ledger),
            Call(),
            x,
            y,
            self.shape[2] - 1,
        )
        return outcome(y, runtime.download(ledger, counts.shape, counts.dtype))

    def _start(self, call: Call, x: Any, y: Any, ledger: Any) -> None:
        runtime, layout, group = self.runtime, self._layout, self.runtime.group
        (encode, accumulate, decode), (held, held_step) = self._kernels, self._weights
        delays = 1 if self._by_vector else self.shape[2]
        inputs, columns, span = self._rows // delays, self._columns, _EACH * group
        coded = call.chips if call.x_step or self._own_gains else 1
        values = (delays - 1 + call.vectors) * inputs
        codes_step = values * (coded > 1)
        sums_step = up(call.vectors, 1 if layout.exact else layout.rows) * columns
        codes = runtime.workspace(coded * values * layout.size, "codes")
        sums = runtime.workspace(call.chips * sums_step * layout.size)
        gains = runtime.workspace(8 * coded * call.vectors, "gains") if self._by_vector else None

        def cast(kernel: Any, chips: int, groups: int) -> None:
            share = struct.pack("4q", span, groups, codes_step, sums_step)
            args = self._read, call.packed, share, *self._tables, x, codes, gains, sums, y, ledger
            runtime.enqueue(kernel, (chips * groups * group,), *args, local=(group,))

        cast(encode, coded, call.vectors if self._by_vector else -(-values // span))
        if layout.exact:
            plan = dense_plan((1, self._rows, columns), delays)
            steps = {"x_step": codes_step, "matrix_step": held_step}
            product = runtime.kernels.product if delays == 1 else runtime.kernels.fir
            inner = call._replace(lead=delays - 1, x_start=0, y_start=0, **steps)
            product(np.dtype(layout.type), plan, inner, codes, held, sums)
        else:
            shape, chip_steps = (
                (coded, call.vectors, inputs),
                (codes_step, held_step, self._start_step),
            )
            args = layout.job(shape, columns, delays, chip_steps, inputs), call.packed, codes, held
            items = up(call.chips * sums_step // layout.rows, group)
            runtime.enqueue(
                accumulate, (items,), *args, self._tables[1], sums, ledger, local=(group,)
            )
        cast(decode, call.chips, -(-call.vectors * columns // span))
