"""Lay out the integer primitives' arrays for their kernels, and launch them.

Each function returns `None` for a call that the device cannot take, and NumPy then runs it.
"""

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines.integer import FLOAT_BITS, Overflow, Rounding, Word
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.runtime import Out, Runtime, empty

if TYPE_CHECKING:
    from hwsim.engines.integer_mac import Mac
    from hwsim.engines.integer_read import Scaling

_C_TYPES = {"f4": "float", "f8": "double", "i4": "int", "i8": "long"}
_FILES = ("lanes.cl", "integer_mac.cl")
_ROUNDABLE_BITS = 50
_MOST_VECTORS = 480  # in one job, where each has its own gain
_JOB_VALUES = 1 << 14  # the inputs and sums of one job, which should stay in cache
_JOBS_PER_CORE = 6


class Layout:
    """The type and the tiles of one call, with its weights on the device."""

    def __init__(
        self, runtime: Runtime, mac: "Mac", most: int | None, columns: int, instants: int
    ) -> None:
        self.runtime, self.mac = runtime, mac
        self.exact = most is not None and most <= 1 << (FLOAT_BITS if runtime.fp64 else 24)
        if most is not None and self.exact:
            self.type = "f4" if most <= 1 << 24 else "f8"
        else:
            self.type = "i4" if mac.bits <= 32 else "i8"
        self.size = int(self.type[1])
        self.lanes = max(runtime.vector_width * 4 // self.size, 1)
        # Transposing a signal to put instants in the lanes pays only where few would be live.
        self.along_time = 2 * columns <= self.lanes <= instants
        # A tile has as many sums as the registers hold.
        if self.along_time:
            self.rows, self.vectors = 1, 8 if self.exact else 4
        elif not self.exact:
            self.rows, self.vectors = 4, 1
        else:
            wide = (6, 4) if runtime.vector_width == 16 else (6, 2)
            shapes = [wide, (12, 2) if runtime.vector_width == 16 else wide, (8, 1)]
            # The narrowest panel loads more for each product, so it must save more padding.
            self.rows, self.vectors = min(
                shapes, key=lambda s: _up(columns, s[1] * self.lanes) * (1 + 0.5 / s[1] ** 2)
            )
        self.panel = self.vectors * self.lanes

    def kernel(self, files: tuple[str, ...], name: str, **defines: int | str) -> Any:
        mac = self.mac
        saturates = mac.accumulator.overflow <= Overflow.AP_SAT_SYM
        plain = mac.product is None and mac.separable and mac.drop >= 0 and saturates
        return self.runtime.kernel(
            files,
            name,
            DOUBLE=self.type == "f8",
            LANES=self.lanes,
            WORD=_C_TYPES[self.type],
            ROWS=self.rows,
            VECTORS=self.vectors,
            EXACT=self.exact,
            PLAIN=not self.exact and plain,
            PRODUCT=not self.exact and mac.product is not None,
            **defines,
        )

    def fits(self, chips: int, x: Ints, weights: Matrix, delays: int) -> bool:
        (_, time, inputs), (_, rows, columns) = x.shape, weights.shape
        signals = (time + delays + self.panel) * max(inputs, columns + self.panel)
        largest = 8 * chips * max(signals, rows * (columns + self.panel))
        return (self.exact or self.mac.bits <= 64) and largest <= self.runtime.max_allocation

    def weights(self, weights: Matrix) -> tuple[Any, int]:
        """The buffer that holds `weights`, and the step from one chip's to the next."""
        key = (self.runtime, "integer", self.type, 0 if self.along_time else self.panel)
        if key not in weights.resident:
            values = weights.host.astype(self.type)
            if self.exact:
                values *= 2.0 ** -(self.mac.drop + self.mac.product_drop)
            laid = values.swapaxes(1, 2) if self.along_time else _panels(values, self.panel)
            weights.resident[key] = self.runtime.upload(laid), _per_chip(laid)
        held: tuple[Any, int] = weights.resident[key]
        return held

    def start(self, start: Ints | None, columns: int) -> Ints:
        padded = np.zeros((1 if start is None else len(start), columns + self.panel), self.type)
        if start is not None:
            padded[:, :columns] = start[:, 0]
        return padded

    def job(
        self, x: Ints, columns: int, delays: int, chip_steps: tuple[int, int, int], pitch: int
    ) -> bytes:
        """The kernels' `Job`.

        `chip_steps` are those of the signal, the weights and the start. With instants in the
        lanes, `pitch` is the step from one input of the signal to the next.
        """
        (_, time, inputs), (signal, held, start) = x.shape, chip_steps
        rows, history, panel = inputs * delays, delays - 1, self.panel
        if self.along_time:
            size = columns, time
            strides = (held, rows, inputs, 1, 0, signal, panel, -1, pitch, history)
        else:
            size = time, columns
            strides = (signal, inputs, -inputs, 1, history * inputs)
            strides += (held, rows * panel, inputs * panel, panel, 0)
        casts = (0,) * 21 if self.exact else _casts(self.mac)
        return struct.pack(
            "37q", *size, delays, inputs, start, not self.along_time, *strides, *casts
        )


def accumulate(
    runtime: Runtime,
    mac: "Mac",
    weights: Matrix,
    x: Ints,
    start: Ints | None,
    delays: int,
    most: int | None,
) -> tuple[Ints, Count] | None:
    """See `integer_mac.accumulate`. `most` bounds the sums, if they are provably plain."""
    (_, time, inputs), columns, history = x.shape, weights.shape[2], delays - 1
    chips = max(len(x), weights.shape[0], 1 if start is None else len(start))
    layout = Layout(runtime, mac, most, columns, time)
    if not layout.fits(chips, x, weights, delays):
        return None
    (held, held_chip), first = layout.weights(weights), layout.start(start, columns)
    if layout.along_time:
        signal = empty((len(x), inputs, history + time + layout.panel), layout.type)
        signal[..., :history] = signal[..., history + time :] = 0
        signal[..., history : history + time] = x.swapaxes(1, 2)
        m, n, operands = columns, time, (held, signal)
    else:
        signal = empty((len(x), history + time, inputs), layout.type)
        signal[:, :history], signal[:, history:] = 0, x
        m, n, operands = time, columns, (signal, held)
    steps = _per_chip(signal), held_chip, _per_chip(first)
    sums = empty((chips, _up(m, layout.rows), _up(n, layout.panel)), layout.type)
    overflows, group = np.zeros(chips, np.int64), 1 if layout.lanes > 1 else runtime.group
    runtime.launch(
        layout.kernel(_FILES, "multiply_accumulate"),
        (_up(sums.shape[2] // layout.panel, group), sums.shape[1] // layout.rows, chips),
        layout.job(x, columns, delays, steps, signal.shape[2]),
        *operands,
        first,
        Out(sums),
        Out(overflows, keep=True),
        local=(group, 1, 1),
    )
    sums = sums[:, :m, :n]
    return sums.swapaxes(1, 2) if layout.along_time else sums, _count(overflows)


def read(
    runtime: Runtime,
    mac: "Mac",
    output: Word,
    weights: Matrix,
    x: Floats,
    scaling: "Scaling",
    delays: int,
    most: int | None,
) -> tuple[Floats, list[Count]] | None:
    """See `integer_read.fused`."""
    (_, time, inputs), columns, history = x.shape, weights.shape[2], delays - 1
    by_vector = scaling.input_gain is None
    factors = [scaling.input_gain, scaling.output_gain, scaling.output_step, scaling.bias]
    own = max(len(factor) if isinstance(factor, np.ndarray) else 1 for factor in factors)
    first_chips = 1 if scaling.start is None else len(scaling.start)
    chips = max(len(x), weights.shape[0], first_chips, own)
    layout = Layout(runtime, mac, most, columns, 0 if by_vector else time)
    roundable = (
        mac.x.width <= _ROUNDABLE_BITS
        and (most or mac.accumulator.reach) <= 1 << FLOAT_BITS
        and (output.signed or output.width <= _ROUNDABLE_BITS)
    )
    if not (runtime.cpu and runtime.fp64 and roundable and layout.fits(chips, x, weights, delays)):
        return None

    settings = np.zeros((own, 1, 3 + columns * by_vector))
    for place, factor in zip(
        (slice(1), slice(1, 2), slice(2, 3), slice(3, None)), factors, strict=True
    ):
        if factor is not None:
            settings[..., place] = factor
    run, part = _jobs(layout, chips, time, inputs, columns, history)
    pitch = _up(run if layout.along_time else part, layout.panel)
    loose = _up((history + run) * inputs, 32)
    sums = loose + (_up((history + run) * max(inputs, columns), 32) if layout.along_time else 0)
    space = sums + _up(pitch * (columns if layout.along_time else run), 32)
    (held, held_chip), first = layout.weights(weights), layout.start(scaling.start, columns)
    given, skip = runtime.borrow(x)
    sizes = (chips, time, columns, run, part, skip, _per_chip(x), _per_chip(settings))
    mask = -1 << 52 if scaling.shifts_only else -1
    plan = (*sizes, space, loose, sums, pitch, by_vector, mask, *_word(mac.x), *_word(output))
    y, counts = empty((chips, time, columns), np.float64), np.zeros((chips + 1, 4), np.int64)
    defines = {"GIVEN": _C_TYPES[x.dtype.str[1:]], "MOST_VECTORS": _MOST_VECTORS}
    kernel = layout.kernel((*_FILES, "integer_read.cl"), "read", **defines)  # type: ignore[arg-type]
    job = layout.job(x, columns, delays, (0, held_chip, _per_chip(first)), history + run)
    cores = runtime.compute_units

    def enqueue(start: Any, settings: Any, *results: Any) -> None:
        room = runtime.workspace(cores * space * layout.size)
        arguments = (job, struct.pack("22q", *plan), given, held, start, settings, room, *results)
        runtime.enqueue(kernel, (cores,), *arguments, local=(1,))

    runtime.run(enqueue, first, settings, Out(y), Out(counts, keep=True))
    *found, hard = counts[:-1].T
    return None if hard.any() else (y, [_count(each) for each in found])


def _jobs(
    layout: Layout, chips: int, time: int, inputs: int, columns: int, history: int
) -> tuple[int, int]:
    """The vectors and the columns of one job."""
    wanted = -(-_JOBS_PER_CORE * layout.runtime.compute_units // chips)
    run = max(_JOB_VALUES // (inputs + columns), 4 * history, 48)
    if layout.along_time:
        return _up(min(run, -(-time // wanted)), layout.panel), columns
    runs = max(-(-time // min(run, _MOST_VECTORS)), min(wanted, time // 24))
    parts = -(-wanted // runs)
    return _up(-(-time // runs), layout.rows), _up(-(-columns // parts), layout.panel)


def _up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def _word(word: Word) -> tuple[int, ...]:
    """The fields of the kernel's `Word`. It only meets codes below 2**51, so wider ones end there."""
    far = 1 << FLOAT_BITS - 1
    return word.rounding, word.overflow, max(word.low, -far), min(word.high, far - 1)


def _panels(weights: Ints, panel: int) -> Ints:
    chips, rows, columns = weights.shape
    padded = np.zeros((chips, rows, -(-columns // panel) * panel), weights.dtype)
    padded[..., :columns] = weights
    return padded.reshape(chips, rows, -1, panel).swapaxes(1, 2)


def _casts(mac: "Mac") -> tuple[int, ...]:
    product = (0,) * 10 if mac.product is None else _cast(mac.product, mac.product_drop)
    return *product, *_cast(mac.accumulator, mac.drop), 0 if mac.separable else mac.drop


def _cast(word: Word, drop: int) -> tuple[int, ...]:
    """The fields of the kernel's `Cast`."""
    half = (1 << drop) // 2 if drop > 0 else 0
    carries = {
        Rounding.AP_TRN: (0, 0, 0),
        Rounding.AP_RND: (half, 0, 0),
        Rounding.AP_RND_MIN_INF: (half - 1, 0, 0),
        Rounding.AP_TRN_ZERO: (0, 2 * half - 1, 0),
        Rounding.AP_RND_ZERO: (half - 1, 1, 0),
        Rounding.AP_RND_INF: (half, -1, 0),
        Rounding.AP_RND_CONV: (half - 1, 0, 1),
    }[word.rounding if half else Rounding.AP_TRN]
    folding = {
        Overflow.AP_WRAP: (-1, (1 << word.width) - 1, -word.low),
        Overflow.AP_SAT_ZERO: (-1, 0, 0),
    }.get(word.overflow, (0, 0, 0))
    return max(-drop, 0), max(drop, 0), *carries, word.low, word.high, *folding


def _per_chip(values: Ints) -> int:
    """The step from one chip's values to the next: 0 where all chips share them."""
    return 0 if len(values) == 1 else values.size // len(values)


def _count(counts: Ints) -> Count:
    return int(counts[0]) if len(counts) == 1 else counts
