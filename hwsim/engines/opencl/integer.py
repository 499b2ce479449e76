"""Lay out the integer primitives' arrays for their kernels, and launch them.

Each function returns `None` for a call that the device cannot take, and NumPy then runs it.
"""

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines.integer import Overflow, Rounding, Word
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl.runtime import Out, Runtime, empty

if TYPE_CHECKING:
    from hwsim.engines.integer_mac import Mac

_C_TYPES = {"float32": "float", "float64": "double", "int32": "int", "int64": "long"}
_C_TYPE = {np.dtype(name): c_name for name, c_name in _C_TYPES.items()}
_VALUES_PER_ITEM = 1 << 13


def convert(
    runtime: Runtime, values: Floats, gain: Any, word: Word, step: Any, dtype: Any
) -> tuple[Floats, Count] | None:
    """See `integer_convert.convert`."""
    gains, steps = (np.array(given, np.float64, ndmin=3) for given in (gain, step))
    chips, length = max(len(values), len(gains), len(steps)), values[0].size
    if not runtime.fp64 or word.width > 50 or 8 * chips * length > runtime.max_allocation:
        return None
    share, by_vector = _VALUES_PER_ITEM if runtime.cpu else 1, gains.shape[1] > 1
    run = values.shape[2] if by_vector else share
    runs, lanes = max(share // run, 1), max(runtime.vector_width // 2, 1)
    kernel = runtime.kernel(
        ("lanes.cl", "integer_convert.cl"),
        "convert",
        DOUBLE=1,
        LANES=lanes,
        GIVEN=_C_TYPE[values.dtype],
        WANTED=_C_TYPE[np.dtype(dtype)],
    )
    sizes = (length, run, runs, _per_chip(values), _per_chip(gains), by_vector, _per_chip(steps))
    plan = struct.pack("9q2d", *sizes, word.rounding, word.overflow, word.low, word.high)
    out, counts = empty((chips, *values.shape[1:]), dtype), np.zeros((chips, 2), np.int64)
    size, local = (-(-length // (run * runs)), chips), (1, 1) if lanes > 1 else None
    runtime.launch(
        kernel, size, plan, values, gains, steps, Out(out), Out(counts, keep=True), local=local
    )
    return None if counts[:, 1].any() else (out, _count(counts[:, 0]))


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
    exact = most is not None and most <= 1 << (53 if runtime.fp64 else 24)
    if not exact and mac.bits > 64:
        return None
    if most is not None and exact:
        dtype: np.dtype[Any] = np.dtype(np.float32 if most <= 1 << 24 else np.float64)
    else:
        dtype = np.dtype(np.int32 if mac.bits <= 32 else np.int64)
    (_, time, inputs), (_, rows, columns) = x.shape, weights.shape
    chips = max(len(x), weights.shape[0], 1 if start is None else len(start))
    lanes = max(runtime.vector_width * 4 // dtype.itemsize, 1)
    # Transposing a signal to put instants in the lanes pays only where few lanes would be live.
    along_time = 2 * columns <= lanes <= time
    tile, vectors = _tile(runtime, exact, -(-columns // lanes), along_time)
    panel = vectors * lanes
    largest = max((time + delays + panel) * max(inputs, columns), rows * (columns + panel))
    if chips * largest * dtype.itemsize > runtime.max_allocation:
        return None

    key = (runtime, "integer", dtype, 0 if along_time else panel)
    if key not in weights.resident:
        values = weights.host.astype(dtype)
        if exact:
            values *= 2.0 ** -(mac.drop + mac.product_drop)
        laid = values.swapaxes(1, 2) if along_time else _panels(values, panel)
        weights.resident[key] = runtime.upload(laid), _per_chip(laid)
    held, held_chip = weights.resident[key]
    first = np.zeros((1 if start is None else len(start), columns + panel), dtype)
    if start is not None:
        first[:, :columns] = start[:, 0]

    history = delays - 1
    if along_time:
        signal = np.empty((len(x), inputs, history + time + panel), dtype)
        signal[..., :history] = signal[..., history + time :] = 0
        signal[..., history : history + time] = x.swapaxes(1, 2)
        m, n, operands = columns, time, (held, signal)
        a = (held_chip, rows, inputs, 1, 0)
        b = (_per_chip(signal), panel, -1, signal.shape[2], history)
    else:
        signal = x.astype(dtype, copy=False)
        if history:
            signal = np.concatenate([np.zeros((len(x), history, inputs), dtype), signal], axis=1)
        m, n, operands = time, columns, (signal, held)
        a = (_per_chip(signal), inputs, -inputs, 1, history * inputs)
        b = (held_chip, rows * panel, inputs * panel, panel, 0)
    job = (m, n, delays, inputs, _per_chip(first), not along_time, *a, *b)
    job += (0,) * 21 if exact else _casts(mac)

    saturates = mac.accumulator.overflow <= Overflow.AP_SAT_SYM
    plain = mac.product is None and mac.separable and mac.drop >= 0 and saturates
    kernel = runtime.kernel(
        ("lanes.cl", "integer_mac.cl"),
        "multiply_accumulate",
        DOUBLE=dtype == np.float64,
        LANES=lanes,
        WORD=_C_TYPE[dtype],
        ROWS=tile,
        VECTORS=vectors,
        EXACT=exact,
        PLAIN=not exact and plain,
        PRODUCT=not exact and mac.product is not None,
    )
    sums, overflows = empty((chips, m, n), dtype), np.zeros(chips, np.int64)
    runtime.launch(
        kernel,
        (-(-m // tile), -(-n // panel), chips),
        struct.pack(f"{len(job)}q", *job),
        *operands,
        first,
        Out(sums),
        None if exact else Out(overflows, keep=True),
        local=(1, 1, 1) if lanes > 1 else None,
    )
    return sums.swapaxes(1, 2) if along_time else sums, 0 if exact else _count(overflows)


def _tile(runtime: Runtime, exact: bool, column_vectors: int, along_time: bool) -> tuple[int, int]:
    """The rows and vectors of one work item: as many sums as the registers hold."""
    if along_time:
        return 1, 8 if exact else 4
    if not exact:
        return 4, 1
    if column_vectors < 3:
        return 8, 1
    return 6, 4 if runtime.vector_width == 16 else 2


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
