"""The casts at the ends of an integer datapath, and the kernel that fuses them with its sums."""

from math import frexp
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines.engine import Engine
from hwsim.engines.integer import Word, cast, quantise, scale, tally
from hwsim.engines.integer_mac import Mac, bound, device
from hwsim.engines.matrix import Matrix


class Scaling(NamedTuple):
    """What the codes of a read stand for. Each factor is a number or (chips, 1, 1)."""

    input_gain: Any
    """From an input to its code. With `None`, each vector's peak sets it, and sums are not cast."""
    start: Ints | None
    """(chips or 1, 1, columns): the bias, as codes of the accumulator."""
    output_gain: Any
    """From a sum's code to an output's."""
    output_step: Any
    """From an output's code to its value. Where vectors set their gains, it is divided by them."""
    bias: Floats | None = None
    """Where vectors set their gains, the bias is added last."""
    shifts_only: bool = False
    """Whether those gains are rounded down to powers of two."""


def convert(values: Floats, gain: Any, word: Word, step: Any = None) -> tuple[Ints, Count]:
    """The codes of finite `values * gain`, times `step` if it is given, and how many overflowed.

    For Python integers to be cast exactly, `gain` must be one power of two.
    """
    if values.dtype.kind != "O":
        codes, beyond = quantise(scale(values, gain, word), word)
    elif isinstance(gain, float) and frexp(gain)[0] == 0.5:
        codes, beyond = cast(values, 1 - frexp(gain)[1], word)
    else:
        return convert(values.astype(np.float64), gain, word, step)
    if step is not None:
        codes = codes.astype(np.float64, copy=False) * step
        codes += 0.0  # two's complement has no negative zero
    return codes, tally(beyond)


def fused(
    engine: Engine,
    mac: Mac,
    output: Word,
    weights: Matrix,
    x: Floats,
    scaling: Scaling,
    delays: int,
) -> tuple[Floats, list[Count]] | None:
    """`convert`, `accumulate` and `convert` in one kernel, with the count of each.

    Returns `None` where no device should or can do it, as when `x` is not finite.
    """
    own: Any = getattr(x, "runtime", None)  # of a signal on the user's queue
    own = own if own and own.family == "gpu" and x.size else None
    launch = weights.resident.get(key := ("integer read", own))
    if not (launch and launch.scaling is scaling and launch.shape == (x.shape, x.dtype, delays)):
        most = bound(mac, weights, scaling.start)
        if (runtime := own or device(engine, weights, x, most)) is None:
            return None
        from hwsim.engines.opencl import gpu_integer, integer_read

        family = gpu_integer if runtime.family == "gpu" else integer_read
        launch = family.Launch(runtime, mac, output, weights, x, scaling, delays, most)
        weights.resident[key] = launch
    return launch(x if own or launch.runtime.cpu else np.asarray(x)) if launch.possible else None
