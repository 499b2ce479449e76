"""Integer words, and the rounding and overflow of a cast into one.

An array of *codes* holds whole numbers exactly: as floats where those can, which lets BLAS
multiply them, and otherwise as Python integers.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints

FLOAT_BITS = 53
FAR = 2.0**500
"""Every cast treats larger values as it treats this one, and no scaling takes it to infinity."""


class Rounding(IntEnum):
    """The rounding modes of `ap_fixed`. The kernels use the same numbers."""

    AP_TRN = 0
    AP_RND = 1
    AP_RND_MIN_INF = 2
    AP_TRN_ZERO = 3
    AP_RND_ZERO = 4
    AP_RND_INF = 5
    AP_RND_CONV = 6


class Overflow(IntEnum):
    """The overflow modes of `ap_fixed`. The kernels use the same numbers."""

    AP_SAT = 0
    AP_SAT_SYM = 1
    AP_WRAP = 2
    AP_SAT_ZERO = 3


@dataclass(frozen=True)
class Word:
    """An integer of `width` bits, and what a cast does to the values that it cannot hold."""

    width: int
    signed: bool = True
    rounding: Rounding = Rounding.AP_TRN
    overflow: Overflow = Overflow.AP_WRAP

    @cached_property
    def high(self) -> int:
        """The highest code."""
        return (1 << (self.width - self.signed)) - 1

    @cached_property
    def low(self) -> int:
        """The lowest code that a cast gives."""
        if self.overflow is Overflow.AP_SAT_SYM and self.signed and self.width > 1:
            return -self.high
        return -self.high - 1 if self.signed else 0

    @cached_property
    def reach(self) -> int:
        """The largest magnitude of any pattern of bits, which a fault may leave."""
        return self.high + self.signed


def as_integers(codes: Ints, dtype: Any = object) -> Ints:
    """`codes` as int64 or as Python integers."""
    if dtype is object and codes.dtype.kind == "f":
        return np.asarray(np.frompyfunc(int, 1, 1)(codes), object)
    return codes.astype(dtype, copy=False)


def as_codes(integers: Ints, word: Word) -> Ints:
    """Integers that fit `word`, as codes."""
    if integers.dtype.kind == "f":
        return integers
    if word.width > FLOAT_BITS and integers.size and magnitude(integers) > 1 << FLOAT_BITS:
        return integers.astype(object, copy=False)
    return integers.astype(np.float32 if word.width <= 24 else np.float64)


def magnitude(values: Ints) -> Any:
    """The largest |value| as a Python number, or NaN. On small arrays `max` takes far longer."""
    return max(values.item(values.argmax()), -values.item(values.argmin()))


def scale(values: Floats, gain: Any, word: Word) -> Floats:
    """`values * gain` in float64, ready to be rounded into `word`."""
    steps: Floats = np.multiply(values, gain, dtype=np.float64)
    if word.rounding is Rounding.AP_TRN and gain < 1:  # what underflows must keep its sign
        return np.where(steps == 0, values, steps)
    return steps


def round_floats(values: Floats, mode: Rounding) -> Floats:
    """Whole numbers, as floats. Nothing is added to a value first, which could round it twice."""
    whole: Floats
    if mode is Rounding.AP_TRN:
        whole = np.floor(values)
    elif mode is Rounding.AP_TRN_ZERO:
        whole = np.trunc(values)
    else:
        whole = np.rint(values)
        if mode is Rounding.AP_RND:
            whole += values - whole == 0.5
        elif mode is Rounding.AP_RND_MIN_INF:
            whole -= values - whole == -0.5
        elif mode is not Rounding.AP_RND_CONV:
            away = np.copysign(0.5, values) * (1 if mode is Rounding.AP_RND_INF else -1)
            whole = np.where(np.abs(values - whole) == 0.5, values + away, whole)
    return whole


def drop_bits(integers: Ints, bits: int, mode: Rounding) -> Ints:
    """`integers / 2**bits`, rounded. A negative number of `bits` appends zeros."""
    if bits <= 0:
        return integers << -bits if bits else integers
    if mode is Rounding.AP_TRN:
        return integers >> bits
    half = 1 << (bits - 1)
    carry: Any
    if mode is Rounding.AP_RND:
        carry = half
    elif mode is Rounding.AP_RND_MIN_INF:
        carry = half - 1
    elif mode is Rounding.AP_RND_CONV:
        carry = (integers >> bits & 1) + (half - 1)
    else:
        negative = (integers < 0).astype(np.int64).astype(integers.dtype, copy=False)
        if mode is Rounding.AP_TRN_ZERO:
            carry = negative * (2 * half - 1)
        else:
            carry = half - negative if mode is Rounding.AP_RND_INF else half - 1 + negative
    rounded: Ints = (integers + carry) >> bits
    return rounded


def fit(whole: Ints, word: Word) -> tuple[Ints, Bools | None]:
    """Apply the overflow mode. Also returns which values overflowed, if any did."""
    low, high = word.low, word.high
    if whole.size == 0 or low <= whole.item(whole.argmin()) <= whole.item(whole.argmax()) <= high:
        return whole, None
    beyond = (whole < low) | (whole > high)
    if word.overflow is Overflow.AP_WRAP:
        return wrap(whole, word), beyond
    if word.overflow is Overflow.AP_SAT_ZERO:
        return np.where(beyond, 0, whole), beyond
    return np.minimum(np.maximum(whole, low), high), beyond


def wrap(whole: Ints, word: Word) -> Ints:
    """The low bits of `whole`, read as `word`."""
    span = 1 << word.width
    kept: Ints = whole % span if whole.dtype.kind == "f" else whole & (span - 1)
    return np.where(kept > word.high, kept - span, kept) if word.signed else kept


def quantise(steps: Floats, word: Word) -> tuple[Ints, Bools | None]:
    """Cast finite float64 values, in units of the lowest bit, to codes. See `fit`."""
    whole = round_floats(steps, word.rounding)
    if word.width <= FLOAT_BITS:
        return fit(whole, word)
    if whole.size == 0 or (word.signed and magnitude(whole) <= word.high):
        return whole, None
    return fit(as_integers(whole), word)


def cast(codes: Ints, drop: int, word: Word) -> tuple[Ints, Bools | None]:
    """Cast codes that have `drop` more fraction bits than `word` has. See `fit`."""
    if codes.dtype.kind == "f":
        return quantise(scale(codes, 2.0**-drop, word), word)
    fitted, beyond = fit(drop_bits(as_integers(codes), drop, word.rounding), word)
    return as_codes(fitted, word), beyond


def tally(flags: Bools | None) -> Count:
    """How many of `flags`, (chips or 1, m, n), are set on each chip."""
    if flags is None:
        return 0
    return int(np.count_nonzero(flags)) if len(flags) == 1 else flags.sum(axis=(1, 2))
