"""Raw codes in and out, for RTL and for words that a float64 cannot hold."""

from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Ints
from hwsim.engines.engine import Engine
from hwsim.engines.integer import as_codes, cast
from hwsim.engines.integer_mac import accumulate
from hwsim.engines.matrix import Matrix
from hwsim.errors import InputError
from hwsim.fixed.core import FixedCore
from hwsim.fixed.design import Fixed
from hwsim.fixed.exact import Formats
from hwsim.fixed.formats import raw
from hwsim.substrate import Array, Core, FilterBank, checks, hardware
from hwsim.substrate.wrapper import Wrapper


class Codes(NamedTuple):
    """The integers of a read: int64, or Python integers where that cannot hold the word."""

    inputs: Ints
    weights: Ints
    sums: Ints
    """The final accumulators."""
    outputs: Ints


def fixed_core(layer: Array | FilterBank | Core) -> FixedCore:
    """The fixed-point core behind `layer`."""
    core = layer if isinstance(layer, Core) else getattr(layer, "core", None)
    if isinstance(core, Wrapper):
        raise InputError(
            f"{core.slot.name!r} is more than one plain array, so it has no one datapath"
        )
    if not isinstance(core, FixedCore):
        raise InputError(f'expected an array on hardware of the kind "fixed", not {layer!r}')
    return core


def trace(layer: Array | FilterBank, x: Any) -> Codes:
    """`layer.forward(x)`, as the codes at each stage. Scaled formats must be calibrated first."""
    core, delays = fixed_core(layer), getattr(layer, "delays", 1)
    if core.scaling().input_gain is None:
        raise InputError(f"{core.slot.name!r} has no fixed scales yet: calibrate it first")
    if isinstance(layer, FilterBank):
        signal, axes = layer._signal(x)[0], 2
    else:
        signal, axes = checks.signal(x, "x", core.slot.rows, len(core.slot.chips))
    (mac, output), (inputs, sums, outputs) = core.paths[0], core.trace(signal, delays)
    weights = raw(core.memory.codes.host, mac.w).reshape(-1, *layer.shape)
    return Codes(
        layer._result(raw(inputs, mac.x), axes),
        layer._result(weights, len(layer.shape)),
        layer._result(raw(sums, mac.accumulator), axes),
        layer._result(raw(outputs, output), axes),
    )


def multiply(
    design: Any, inputs: Any, weights: Any, bias: Any = None, engine: str = "auto"
) -> Codes:
    """A product of raw codes on a design with exact formats, of any width.

    `inputs` is (batch, n), with `weights` (n, outputs); or (time, n), with the taps of a FIR
    filter, (delays, n, outputs). `bias` is (outputs,), in the bias format.
    """
    chosen = hardware(design)
    if not (isinstance(chosen, Fixed) and chosen.exact):
        raise InputError(f"raw codes need exact formats, which {chosen} does not have")
    if chosen.faults:
        raise InputError("faults belong to chips: build some, and use hwsim.fixed.trace")
    shape, given = np.shape(np.array(weights, object)), np.shape(np.array(inputs, object))
    if len(shape) not in (2, 3) or 0 in shape or len(given) != 2 or given[1] != shape[-2]:
        raise InputError(
            f"inputs has the shape {given} and weights {shape}; "
            "expected (batch, n), and (n, outputs) or (delays, n, outputs)"
        )
    delays, columns = shape[0] if len(shape) == 3 else 1, shape[-1]
    formats = Formats.of(chosen, delays * shape[-2], bias is not None)
    x, w = formats.input.checked(inputs, "inputs"), formats.weight.checked(weights, "weights")
    mac, start = formats.mac, None
    if bias is not None:
        if (codes := formats.bias.checked(bias, "bias")).shape != (columns,):
            raise InputError(f"bias has the shape {codes.shape}; expected ({columns},)")
        start, _ = formats.start(codes[None, None])
    held = Matrix(w.reshape(1, -1, columns).astype(mac.carrier(w.size // columns)))
    sums, _ = accumulate(Engine(engine), mac, held, as_codes(x[None], mac.x), start, delays)
    outputs, _ = cast(sums, formats.accumulator.fraction - formats.output.fraction, formats.output)
    return Codes(
        raw(x, mac.x), raw(w, mac.w), raw(sums[0], mac.accumulator), raw(outputs[0], formats.output)
    )
