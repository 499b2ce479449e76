"""The fixed-point cases of the conformance suite. Every bit must match."""

import numpy as np

from hwsim.engines.agreement import agree, same_counts
from hwsim.engines.dense import delay_line
from hwsim.engines.engine import Engine
from hwsim.engines.integer import Overflow, Rounding, Word
from hwsim.engines.integer_mac import Mac, accumulate
from hwsim.engines.integer_read import Scaling, convert, fused
from hwsim.engines.matrix import Matrix


def exact(shape: tuple[int, ...], engine: Engine, delays: int = 1) -> None:
    """An accumulator that is wide enough never to round."""
    _compare(engine, Mac(Word(8), Word(8), Word(32)), delays, *shape)


def narrow(rounding: Rounding, overflow: Overflow, engine: Engine) -> None:
    """An accumulator that rounds every term and often overflows: dense, and then as a filter."""
    accumulator, product = (Word(bits, True, rounding, overflow) for bits in (9, 10))
    operand = Word(6, True, rounding, overflow)
    _compare(engine, Mac(operand, operand, accumulator, 2), 1, 2, 7, 13, 11)
    _compare(engine, Mac(operand, operand, accumulator, 1, product, 1), 3, 2, 19, 4, 1)


def _compare(
    engine: Engine, mac: Mac, delays: int, chips: int, vectors: int, inputs: int, columns: int
) -> None:
    rng = np.random.default_rng(5)
    rows = delays * inputs
    codes = rng.integers(mac.w.low, mac.w.high + 1, (chips, rows, columns))
    weights = Matrix(codes.astype(mac.carrier(rows)))
    start = rng.integers(-99, 99, (chips, 1, columns)).astype(np.float64)
    # Quarters meet every kind of tie, and some lie beyond the input's range.
    signal = (rng.integers(-5, 6, (1, vectors, 2 * inputs)) * mac.x.high / 4)[..., ::2]
    x, clipped = convert(signal, 1.0, mac.x)

    wanted, overflows = accumulate(Engine("numpy"), mac, weights, x, start, delays)
    found, counted = accumulate(engine, mac, weights, x, start, delays)
    agree(found.astype(np.float64), wanted.astype(np.float64), 0, "sums")
    same_counts(counted, overflows, "overflows")

    whole = fused(engine, mac, mac.x, weights, signal, Scaling(1.0, start, 0.125, 0.5), delays)
    if whole is not None:
        outputs, beyond = convert(wanted, 0.125, mac.x, 0.5)
        agree(whole[0], outputs, 0, "outputs")
        for counts in zip(whole[1], (clipped, overflows, beyond), strict=True):
            same_counts(*counts, "values that did not fit")

    # Each vector sets its own gain.
    line, bias = delay_line(signal, delays), start / 7
    gains = mac.x.high / np.abs(line).max(axis=2, keepdims=True, initial=2.0**-500)
    whole = fused(engine, mac, mac.x, weights, signal, Scaling(None, None, None, 0.5, bias), delays)
    if whole is not None:
        codes, _ = convert(line * gains, 1.0, mac.x)
        sums, overflows = accumulate(Engine("numpy"), mac, weights, codes)
        agree(whole[0], sums.astype(np.float64) * (0.5 / gains) + bias, 0, "outputs by vector")
        same_counts(whole[1][1], overflows, "overflows by vector")
