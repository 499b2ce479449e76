"""The integer bits that provably rule out overflow, for the weights that an array holds."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Ints
from hwsim.engines.integer import Rounding, Word, as_integers, drop_bits
from hwsim.errors import InputError
from hwsim.fixed.codes import fixed_core
from hwsim.fixed.core import FixedCore
from hwsim.fixed.exact import ExactCore
from hwsim.fixed.scaled import ScaledCore
from hwsim.substrate import Array, Core, FilterBank, checks


class SafeBits(NamedTuple):
    """Integer bits, sign included, for formats that keep their fraction bits and their modes."""

    product: int | None
    """For the product cast, if there is one."""
    accumulator: int
    """With `bits`, this is a value for `accumulator_bits`."""
    output: int | None
    """For an exact output format."""


def safe_integer_bits(
    layer: Array | FilterBank | Core, inputs: tuple[float, float] | None = None
) -> SafeBits:
    """The fewest integer bits with which no input can overflow a forward read, on any chip.

    Every term is taken at the input that drives it furthest, in each direction, and every running
    sum is looked at. Where terms round without regard to the sum so far, some input needs all the
    bits; otherwise each term is allowed its worst rounding.

    `inputs` is the lowest and highest input, by default the ends of the input format.
    """
    core = fixed_core(layer)
    mac = core.paths[0].mac
    dtype = np.int64 if mac.bits + core.slot.rows.bit_length() < 63 else object
    weights = as_integers(core.memory.codes.host, dtype)
    ends = [weights * code for code in _input_codes(core, inputs)]
    low, high = np.minimum(*ends), np.maximum(*ends)
    product = None
    if mac.product is not None:
        low, high = (drop_bits(end, mac.product_drop, mac.product.rounding) for end in (low, high))
        product = _width(low, high, mac.product, "product")
    if mac.separable:
        low, high = (drop_bits(end, mac.drop, mac.accumulator.rounding) for end in (low, high))
    else:
        nearest = mac.accumulator.rounding is not Rounding.AP_TRN_ZERO
        low = drop_bits(low, mac.drop, Rounding.AP_RND_MIN_INF if nearest else Rounding.AP_TRN)
        high = -drop_bits(-high, mac.drop, Rounding.AP_RND_MIN_INF if nearest else Rounding.AP_TRN)
    start = _start(core)
    zero = np.zeros_like(weights[:, :1])
    low, high = (np.concatenate([zero, end], axis=1).cumsum(axis=1) for end in (low, high))
    lowest, highest = low.min(axis=1) + start, high.max(axis=1) + start
    accumulator = _width(lowest, highest, mac.accumulator, "accumulator")
    if not isinstance(core, ExactCore):
        return SafeBits(None, max(accumulator, 2), None)
    formats = core.formats[0]
    drop = formats.accumulator.fraction - formats.output.fraction
    final = [drop_bits(end[:, -1] + start, drop, formats.output.rounding) for end in (low, high)]
    return SafeBits(
        None if product is None or formats.product is None else product - formats.product.fraction,
        accumulator - formats.accumulator.fraction,
        _width(final[0], final[1], formats.output, "output") - formats.output.fraction,
    )


def _input_codes(core: FixedCore, inputs: Any) -> list[int]:
    word, scaling = core.paths[0].mac.x, core.scaling()
    if inputs is None:
        return [word.low, word.high]
    ends = checks.numbers(inputs, "inputs")
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise InputError(f"inputs must be the lowest and the highest input, not {inputs!r}")
    if scaling.input_gain is None:
        raise InputError("inputs: an array that is not calibrated scales every vector to its range")
    steps = np.multiply.outer(scaling.input_gain, ends).reshape(-1, 2)
    low, high = int(np.floor(steps[:, 0].min())), int(np.ceil(steps[:, 1].max()))
    # An input that overflows may wrap, or be zeroed, and so land anywhere.
    return [low, high] if word.low <= low and high <= word.high else [word.low, word.high]


def _start(core: FixedCore) -> Ints:
    """The bias, (chips or 1, columns), as an accumulator that is wide enough would take it."""
    if isinstance(core, ExactCore) and core.bias_codes is not None:
        bias, accumulator = core.formats[0].bias, core.formats[0].accumulator
        codes = as_integers(core.bias_codes[:, 0])
        return drop_bits(codes, bias.fraction - accumulator.fraction, accumulator.rounding)
    scaling = core.scaling()
    if isinstance(core, ScaledCore) and core.bias is not None and scaling.start is not None:
        return as_integers(np.rint(core.bias / (core.step / scaling.input_gain))[:, 0])
    return np.zeros((1, 1), object)


def _width(low: Ints, high: Ints, word: Word, name: str) -> int:
    """The narrowest word like `word` that holds everything from `low` to `high`."""
    least, most = int(low.min()), int(high.max())
    if least < 0 and not word.signed:
        raise InputError(f"the {name} is unsigned but can go below 0, so no width is safe")
    width = max(most.bit_length() - 1, (-least).bit_length() - 1, 1)
    while not replace(word, width=width).low <= least <= most <= replace(word, width=width).high:
        width += 1
    return width
