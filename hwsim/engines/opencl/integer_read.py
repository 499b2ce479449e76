"""Launch the kernel that runs a whole fixed-point read on a CPU."""

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines.integer import FLOAT_BITS, Word
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.integer import C_TYPES, FILES, Layout, count, per_chip, up
from hwsim.engines.opencl.runtime import Out, Runtime, empty

if TYPE_CHECKING:
    from hwsim.engines.integer_mac import Mac
    from hwsim.engines.integer_read import Scaling

_ROUNDABLE_BITS = 50
_MOST_VECTORS = 480  # in one job, where each has its own gain
_JOB_VALUES = 1 << 14  # the inputs and sums of one job, which should stay in cache
_JOBS_PER_CORE = 6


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
        (_, time, inputs), columns, history = x.shape, weights.shape[2], delays - 1
        by_vector = scaling.input_gain is None
        layout = Layout(runtime, mac, most, columns, 0 if by_vector else time, inputs)
        settings, start = settings_of(scaling, columns), scaling.start
        chips = max(len(x), weights.shape[0], 1 if start is None else len(start), len(settings))
        self.possible = (
            runtime.cpu and fusable(layout, output, most) and layout.fits(chips, x, weights, delays)
        )
        if not self.possible:
            return

        # Vectors that set their own gains cannot share the codes of their history.
        width, shared = (inputs * delays, 0) if by_vector else (inputs, history)
        run, part = _jobs(layout, chips, time, width, columns, shared)
        pitch = up(run if layout.along_time else part, layout.panel)
        loose = up((shared + run) * width, 32)
        sums = loose + up((history + run) * max(inputs, columns), 32) * layout.along_time
        space = sums + up(pitch * (columns if layout.along_time else run), 32)
        self._room = runtime.compute_units * space * layout.size
        self._result = chips, time, columns
        plan = (*self._result, run, part, per_chip(x), per_chip(settings))
        gains = by_vector, gain_mask(scaling)
        words = *word_of(mac.x), *word_of(output)
        (held, held_chip), start = layout.weights(weights), layout.start(start, columns)
        steps = 0, held_chip, per_chip(start)
        self._fixed = (
            layout.job(
                x.shape, columns, delays, steps, history + run if layout.along_time else width
            ),
            struct.pack("21q", *plan, space, loose, sums, pitch, *gains, *words),
            held,
            runtime.upload(start),
            runtime.upload(settings),
        )
        self._kernel = layout.kernel(
            (*FILES, "integer_cast.cl", "integer_read.cl"),
            "read",
            DOUBLES="double8",
            GIVEN=C_TYPES[x.dtype.str[1:]],
            MOST_VECTORS=_MOST_VECTORS,
        )

    def __call__(self, x: Floats) -> tuple[Floats, list[Count]] | None:
        runtime = self.runtime
        given, skip = runtime.borrow(x)
        y, counts = empty(self._result, np.float64), empty((self._result[0] + 1, 4), np.int64)
        counts[:] = 0

        def enqueue(*results: Any) -> None:
            own = given, struct.pack("q", skip), runtime.workspace(self._room), *results
            runtime.enqueue(self._kernel, (runtime.compute_units,), *self._fixed, *own, local=(1,))

        runtime.run(enqueue, Out(y), Out(counts, keep=True))
        return outcome(y, counts[:-1])


def fusable(layout: Layout, output: Word, most: int | None) -> bool:
    """Whether the device has doubles, and they hold what the casts meet."""
    return (
        layout.runtime.fp64
        and layout.mac.x.width <= _ROUNDABLE_BITS
        and (most or layout.mac.accumulator.reach) <= 1 << FLOAT_BITS
        and (output.signed or output.width <= _ROUNDABLE_BITS)
    )


def gain_mask(scaling: Scaling) -> int:
    """The bits of a double that a vector's own gain keeps: for a shift, none of the mantissa."""
    return -1 << 52 if scaling.shifts_only else -1


def outcome(y: Floats, counts: Ints) -> tuple[Floats, list[Count]] | None:
    """The outputs and their counts, or None if a value was too large for the kernel to round."""
    *found, hard = counts.T
    return None if hard.any() else (y, [count(each) for each in found])


def settings_of(scaling: Scaling, columns: int) -> Floats:
    """For each chip: its input gain, output gain and output step, and a bias that is added last."""
    factors = scaling.input_gain, scaling.output_gain, scaling.output_step, scaling.bias
    chips = max(len(factor) if isinstance(factor, np.ndarray) else 1 for factor in factors)
    settings = np.zeros((chips, 1, 3 + columns * (scaling.input_gain is None)))
    for place, factor in enumerate(factors):
        if factor is not None:
            settings[..., place : place + 1 if place < 3 else None] = factor
    return settings


def _jobs(
    layout: Layout, chips: int, time: int, inputs: int, columns: int, history: int
) -> tuple[int, int]:
    """The vectors and the columns of one job."""
    wanted = -(-_JOBS_PER_CORE * layout.runtime.compute_units // chips)
    run = max(_JOB_VALUES // (inputs + columns), 4 * history, 48)
    if layout.along_time:
        return up(min(run, -(-time // wanted)), layout.panel), columns
    runs = max(-(-time // min(run, _MOST_VECTORS)), min(wanted, time // 24))
    parts = -(-wanted // runs)
    return up(-(-time // runs), layout.rows), up(-(-columns // parts), layout.panel)


def word_of(word: Word) -> tuple[int, ...]:
    """The kernel's `Word`. It meets only codes below 2**51, so a wider one may end just above."""
    far = 1 << FLOAT_BITS - 1
    return word.rounding, word.overflow, max(word.low, -far), min(word.high, far - 1)
