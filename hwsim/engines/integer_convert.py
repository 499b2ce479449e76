"""The cast at each end of an integer datapath: values to input codes, and sums to outputs."""

from math import frexp
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines.engine import Engine
from hwsim.engines.integer import Word, cast, quantise, scale, tally

_WORTHWHILE = 1 << 15  # values


def convert(
    engine: Engine, values: Floats, gain: Any, word: Word, step: Any = None
) -> tuple[Ints, Count]:
    """The codes of `values * gain`, times `step` if it is given, and how many overflowed.

    `values` is (chips or 1, batch, n), and finite. `gain` is a number, or one for each chip or
    each vector, and `step` a number or one for each chip. For Python integers to be cast exactly,
    `gain` must be one power of two.
    """
    if values.dtype.kind == "O" and isinstance(gain, float) and frexp(gain)[0] == 0.5:
        codes, beyond = cast(values, 1 - frexp(gain)[1], word)
    else:
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
        if values.size and (runtime := engine.runtime(values.size >= _WORTHWHILE)) is not None:
            from hwsim.engines.opencl import integer

            dtype = np.float32 if step is None and word.width <= 24 else np.float64
            done = integer.convert(runtime, values, gain, word, 1 if step is None else step, dtype)
            if done is not None:
                return done
        codes, beyond = quantise(scale(values, gain, word), word)
    return codes if step is None else codes.astype(np.float64, copy=False) * step, tally(beyond)
