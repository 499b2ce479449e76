"""The integer multiply-accumulate, dense and FIR: its definition in NumPy, and the choice of path.

A sum starts from the bias and takes its terms in the order of the rows:
`sum = cast(sum + x * w)`, or with a product cast `sum = cast(sum + cast(x * w))`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Bools, Count, Ints
from hwsim.engines.choice import pays
from hwsim.engines.dense import batches
from hwsim.engines.engine import Engine
from hwsim.engines.integer import (
    FLOAT_BITS,
    Rounding,
    Word,
    as_codes,
    as_integers,
    drop_bits,
    fit,
    magnitude,
    tally,
)
from hwsim.engines.matrix import Matrix

if TYPE_CHECKING:
    from hwsim.engines.opencl.runtime import Runtime

_CAST = 128  # terms that BLAS adds while NumPy casts one value
_PLAIN_WORTHWHILE = 1 << 23  # terms: below this, BLAS is done before a kernel has started
LEAST_TERMS = 1 << 14  # the same for terms that round or overflow
LEAST_ROWS = 24
_AT_ONCE = 1 << 16  # terms that are worth forming in one step, rather than row by row


@dataclass(frozen=True)
class Mac:
    """The words of a multiply-accumulate unit."""

    x: Word
    w: Word
    accumulator: Word
    drop: int = 0
    """How many more fraction bits a term has than the accumulator. It may be negative."""
    product: Word | None = None
    product_drop: int = 0
    """How many more fraction bits `x * w` has than `product`."""

    @cached_property
    def lossless(self) -> bool:
        """Whether no term can round, or overflow a product cast."""
        if self.drop > 0 or self.product_drop > 0:
            return False
        if self.product is None:
            return True
        fits = self.x.reach * self.w.reach << -self.product_drop <= self.product.high
        return fits and (self.product.signed or not (self.x.signed or self.w.signed))

    @cached_property
    def separable(self) -> bool:
        """Whether a term rounds in the same way whatever the sum so far."""
        return self.drop <= 0 or self.accumulator.rounding <= Rounding.AP_RND_MIN_INF

    @cached_property
    def bits(self) -> int:
        """The width of a signed integer that holds every intermediate value."""
        term = most = self.x.reach * self.w.reach
        if self.product is not None:
            most = (term << max(-self.product_drop, 0)) + (1 << max(self.product_drop, 0))
            term, most = self.product.reach, max(most, self.product.reach)
        term = (term << max(-self.drop, 0)) + (1 << max(self.drop, 0))
        if self.separable:
            total = self.accumulator.reach + (term >> max(self.drop, 0))
        else:
            total = (self.accumulator.reach << self.drop) + term
        return max(most, term, total).bit_length() + 1

    def carrier(self, terms: int) -> np.dtype[Any]:
        """The type to keep weights in: the narrowest in which BLAS adds `terms` terms exactly."""
        if terms * self.x.reach * self.w.reach <= 1 << 24:
            return np.dtype(np.float32)
        return np.dtype(np.float64 if self.w.width <= FLOAT_BITS else object)


def accumulate(
    engine: Engine, mac: Mac, weights: Matrix, x: Ints, start: Ints | None = None, delays: int = 1
) -> tuple[Ints, Count]:
    """The final accumulators, and on each chip the number of sums that met an overflow.

    All are codes: `weights` (chips or 1, rows, columns), `x` (chips or 1, batch, rows / delays)
    and `start` (chips or 1, 1, columns).
    """
    most = bound(mac, weights, start)
    if (runtime := device(engine, weights, x, most)) is not None:
        from hwsim.engines.opencl import integer

        if (done := integer.accumulate(runtime, mac, weights, x, start, delays, most)) is not None:
            return as_codes(done[0], mac.accumulator), done[1]
    if most is None:
        return _term_by_term(mac, weights.host, x, start, delays)
    dtype: Any
    if most <= 1 << FLOAT_BITS:
        # For one column, narrowing the inputs would cost more than the product.
        one_column = weights.shape[2] == delays == 1 and x.dtype == np.float64
        dtype = np.float64 if one_column or weights.dtype.kind == "O" else weights.dtype
    else:
        dtype = np.int64 if max(most, mac.x.reach) < 1 << 63 else object
    return _plain_sum(mac, as_integers(weights.host, dtype), x, start, delays), 0


def device(engine: Engine, weights: Matrix, x: Ints, most: int | None) -> Runtime | None:
    """The device for a product whose sums have the `bound` `most`, if one should take it."""
    chips, rows, columns = weights.shape
    vectors = max(chips, len(x)) * x.shape[1]
    if most is not None and most <= 1 << FLOAT_BITS:
        worthwhile = pays(vectors * (rows * columns + _CAST * (rows + columns)), _PLAIN_WORTHWHILE)
    else:
        # NumPy pays for each row, so even one vector gains, once the weights are seen to stay.
        weights.resident["calls"] = calls = weights.resident.get("calls", 0) + 1
        worthwhile = (rows >= LEAST_ROWS and calls > 8) or pays(
            vectors * rows * columns, LEAST_TERMS
        )
    runtime = engine.runtime(worthwhile) if vectors else None
    # These kernels are built for each design as it is met, which would take an FPGA hours.
    return None if runtime and runtime.family == "fpga" and engine.name == "auto" else runtime


def bound(mac: Mac, weights: Matrix, start: Ints | None) -> int | None:
    """A bound on every running sum, if these weights provably neither round nor overflow."""
    word = mac.accumulator
    if not mac.lossless or (not word.signed and (mac.x.signed or mac.w.signed)):
        return None
    first = 0 if start is None else int(magnitude(start))
    unit = mac.x.reach << -(mac.drop + mac.product_drop)
    most = first + weights.shape[1] * mac.w.reach * unit
    if most > min(word.high, 1 << 24) and weights.shape[1] * mac.w.reach < 1 << FLOAT_BITS:
        if "heaviest column" not in weights.resident:
            columns = np.abs(weights.host).sum(axis=1, dtype=np.float64)
            weights.resident["heaviest column"] = max(int(magnitude(columns)), 1)
        most = first + weights.resident["heaviest column"] * unit
    return most if most <= word.high else None


def _plain_sum(mac: Mac, weights: Ints, x: Ints, start: Ints | None, delays: int) -> Ints:
    floats = weights.dtype.kind == "f"
    wide = np.float64 if floats else object if weights.dtype.kind == "O" else np.int64
    x = x.astype(weights.dtype, copy=False) if floats else as_integers(x, wide)
    if delays == 1:
        sums = x @ weights
    else:
        runs = batches(x, delays, len(x) * weights.shape[1])
        sums = np.concatenate([run @ weights for _, run in runs], axis=1)
    if shift := mac.drop + mac.product_drop:
        sums = sums.astype(wide, copy=False) * (1 << -shift)
    if start is not None:
        sums = sums + as_integers(start, wide)
    return as_codes(sums, mac.accumulator)


def _term_by_term(
    mac: Mac, weights: Ints, x: Ints, start: Ints | None, delays: int
) -> tuple[Ints, Count]:
    _, rows, columns = weights.shape
    dtype = np.int64 if mac.bits < 63 else object
    weights, x = as_integers(weights, dtype), as_integers(x, dtype)
    first = np.zeros((1, 1, 1), dtype) if start is None else as_integers(start, dtype)
    chips = max(len(weights), len(x), len(first))
    found, overflows = [], 0
    for _, run in batches(x, delays, chips * max(8 * columns, rows)):
        sums, beyond = _run(mac, weights, run, np.broadcast_to(first, (chips, 1, columns)))
        found.append(sums)
        overflows = overflows + tally(beyond)
    return as_codes(np.concatenate(found, axis=1), mac.accumulator), overflows


def _terms(mac: Mac, products: Ints) -> tuple[Ints, Bools | None]:
    if mac.product is None:
        return products, None
    return fit(drop_bits(products, mac.product_drop, mac.product.rounding), mac.product)


def _run(mac: Mac, weights: Ints, x: Ints, sums: Ints) -> tuple[Ints, Bools | None]:
    word, rows = mac.accumulator, weights.shape[1]
    shape = (len(sums), x.shape[1], weights.shape[2])
    few = sums.size * shape[1] * rows <= _AT_ONCE and mac.bits + rows.bit_length() < 63
    if few and mac.separable:
        # Most small calls never overflow, and then the running sums are a cumulative sum.
        terms, beyond = _terms(mac, x[..., None] * weights[:, None])
        running = drop_bits(terms, mac.drop, word.rounding).cumsum(axis=2) + sums[:, None]
        if beyond is None and fit(running, word)[1] is None:
            return running[:, :, -1], None

    overflowed = np.zeros(shape, bool)
    for row in range(rows):
        terms, product_beyond = _terms(mac, x[:, :, row, None] * weights[:, None, row])
        if mac.separable:
            exact = sums + drop_bits(terms, mac.drop, word.rounding)
        else:
            exact = drop_bits((sums << mac.drop) + terms, mac.drop, word.rounding)
        sums, sum_beyond = fit(exact, word)
        for beyond in (product_beyond, sum_beyond):
            if beyond is not None:
                overflowed |= beyond
    return sums, overflowed
