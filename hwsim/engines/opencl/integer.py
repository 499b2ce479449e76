"""Lay out the arrays of the integer multiply-accumulate for its kernel, and launch it."""

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Count, Ints
from hwsim.engines.integer import FLOAT_BITS, Overflow, Rounding, Word
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.runtime import Out, Runtime, empty

if TYPE_CHECKING:
    from hwsim.engines.integer_mac import Mac

C_TYPES = {"f4": "float", "f8": "double", "i4": "int", "i8": "long"}
FILES = ("lanes.cl", "integer_mac.cl")


class Layout:
    """The type and the tiles of one call, with its weights on the device."""

    def __init__(
        self,
        runtime: Runtime,
        mac: Mac,
        most: int | None,
        columns: int,
        instants: int,
        inputs: int = 1,
    ) -> None:
        """A kernel that casts its own `inputs` to each sample may take them in pairs."""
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
        shift = -(mac.drop + mac.product_drop)
        # Only AVX2 has been seen to multiply pairs of shorts twice as fast as floats.
        self.pairs = (
            most is not None
            and most < 1 << 31
            and max(mac.x.reach, mac.w.reach << shift) < 1 << 15
            and runtime.vector_width == 8 < inputs
            and not self.along_time
        )
        self.inputs = inputs
        if self.pairs:
            self.type, self.size, self.lanes = "i4", 4, runtime.vector_width
        # On a GPU, neighbouring work items take neighbouring columns of the weights as they lie.
        self.by_rows = runtime.family == "gpu"
        # A tile has as many sums as the registers hold.
        if self.along_time:
            self.rows, self.vectors = 1, 8 if self.exact else 4
        elif not self.exact or self.by_rows:
            self.rows, self.vectors = 4, 1
        else:
            wide = (6, 4) if runtime.vector_width == 16 else (6, 2)
            shapes = [wide, (12, 2) if runtime.vector_width == 16 else wide, (8, 1)]
            # The narrowest panel loads more for each product, so it must save more padding.
            self.rows, self.vectors = min(
                shapes, key=lambda s: up(columns, s[1] * self.lanes) * (1 + 0.5 / s[1] ** 2)
            )
        self.panel = self.vectors * self.lanes

    def kernel(self, files: tuple[str, ...], name: str, **defines: int | str) -> Any:
        casts, by_sign = ("ANY_MODE", True) if self.exact else _kind(self.mac)
        return self.runtime.kernel(
            files,
            name,
            DOUBLE=self.type == "f8",
            LANES=self.lanes,
            WORD=C_TYPES[self.type],
            ROWS=self.rows,
            VECTORS=self.vectors,
            EXACT=self.exact,
            PAIRS=self.pairs,
            CASTS=casts,
            BY_SIGN=by_sign,
            PRODUCT=not self.exact and self.mac.product is not None,
            **defines,
        )

    def fits(self, chips: int, x: Ints, weights: Matrix, delays: int) -> bool:
        (_, time, inputs), (_, rows, columns) = x.shape, weights.shape
        signals = (time + delays + self.panel) * max(inputs, columns + self.panel)
        largest = 8 * chips * max(signals, rows * (columns + self.panel))
        return (self.exact or self.mac.bits <= 64) and largest <= self.runtime.max_allocation

    def weights(self, weights: Matrix) -> tuple[Any, int]:
        """The buffer that holds `weights`, and the step from one chip's to the next."""
        panel, paired = 0 if self.along_time else self.panel, self.pairs and self.inputs
        key = self.runtime, "integer", self.type, panel, paired
        if key not in weights.resident:
            values = weights.host.astype(self.type)
            if self.exact:
                values *= 2 ** -(self.mac.drop + self.mac.product_drop)
            if self.pairs:
                values = _pairs(values, self.inputs)
            laid = values.swapaxes(1, 2) if self.along_time else values
            if not (self.along_time or self.by_rows):
                laid = _panels(values, self.panel)
            weights.resident[key] = self.runtime.upload(laid), per_chip(laid)
        held: tuple[Any, int] = weights.resident[key]
        return held

    def start(self, start: Ints | None, columns: int) -> Ints:
        padded = np.zeros((1 if start is None else len(start), columns + self.panel), self.type)
        if start is not None:
            padded[:, :columns] = start[:, 0]
        return padded

    def job(
        self,
        shape: tuple[int, ...],
        columns: int,
        delays: int,
        chip_steps: tuple[int, int, int],
        pitch: int,
    ) -> bytes:
        """The kernels' `Job`.

        `chip_steps` are those of the signal, the weights and the start. `pitch` is the signal's
        step from one vector to the next or, with instants in the lanes, from one input to the next.
        """
        (_, time, inputs), (signal, held, start) = shape, chip_steps
        rows, history, panel = inputs * delays, delays - 1, self.panel
        strides: tuple[int, ...]
        if self.along_time:
            size = columns, time
            strides = (held, rows, inputs, 1, 0, signal, panel, -1, pitch, history)
        else:
            size = time, columns
            strides = (signal, pitch, -inputs, 1, history * inputs)
            words = -(-inputs // 2) if self.pairs else inputs
            place, row = (1, columns) if self.by_rows else (delays * words * panel, panel)
            strides += (held, place, words * row, row, 0)
        casts = (0,) * 21 if self.exact else _casts(self.mac)
        return struct.pack(
            "37q", *size, delays, inputs, start, not self.along_time, *strides, *casts
        )


def accumulate(
    runtime: Runtime,
    mac: Mac,
    weights: Matrix,
    x: Ints,
    start: Ints | None,
    delays: int,
    most: int | None,
) -> tuple[Ints, Count] | None:
    """See `integer_mac.accumulate`. `most` bounds the sums, if they are provably plain.

    Returns `None` for words or arrays that are too large for the device.
    """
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
    steps = per_chip(signal), held_chip, per_chip(first)
    sums = empty((chips, up(m, layout.rows), up(n, layout.panel)), layout.type)
    overflows, group = np.zeros(chips, np.int64), 1 if layout.lanes > 1 else runtime.group
    runtime.launch(
        layout.kernel(FILES, "multiply_accumulate"),
        (up(sums.shape[2] // layout.panel, group), sums.shape[1] // layout.rows, chips),
        layout.job(x.shape, columns, delays, steps, signal.shape[2]),
        *operands,
        first,
        Out(sums),
        Out(overflows, keep=True),
        local=(group, 1, 1),
    )
    sums = sums[:, :m, :n]
    return sums.swapaxes(1, 2) if layout.along_time else sums, count(overflows)


def up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def _panels(weights: Ints, panel: int) -> Ints:
    chips, rows, columns = weights.shape
    padded = np.zeros((chips, rows, -(-columns // panel) * panel), weights.dtype)
    padded[..., :columns] = weights
    return padded.reshape(chips, rows, -1, panel).swapaxes(1, 2)


def _pairs(weights: Ints, inputs: int) -> Ints:
    """The weights of each two neighbouring inputs of a sample, as the halves of one word."""
    chips, rows, columns = weights.shape
    halves = np.zeros((chips, rows // inputs, up(inputs, 2), columns), np.int16)
    halves[:, :, :inputs] = weights.reshape(chips, -1, inputs, columns)
    return halves.reshape(chips, -1, 2, columns).swapaxes(2, 3).copy().view(np.int32)[..., 0]


def _kind(mac: Mac) -> tuple[str, bool]:
    """`CASTS` and `BY_SIGN` for the quickest build of the kernel that has these casts."""
    first, drop = mac.product or mac.accumulator, mac.product_drop if mac.product else mac.drop
    by_sign = drop > 0 and first.rounding > Rounding.AP_RND_MIN_INF
    modes = {first.overflow, mac.accumulator.overflow}
    if drop >= 0 and not (mac.product and mac.drop):
        if modes <= {Overflow.AP_SAT, Overflow.AP_SAT_SYM}:
            return "CLAMPS", by_sign
        if modes == {Overflow.AP_WRAP}:
            return "WRAPS", by_sign
    return "ANY_MODE", True


def _casts(mac: Mac) -> tuple[int, ...]:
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


def per_chip(values: Ints) -> int:
    """The step from one chip's values to the next: 0 where all chips share them."""
    return 0 if len(values) == 1 else values.size // len(values)


def count(counts: Ints) -> Count:
    return int(counts[0]) if len(counts) == 1 else counts
