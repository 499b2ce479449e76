"""One layer's test vectors, as text: `$readmemh` files, Verilog parameters and their formats."""

from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines.integer import FLOAT_BITS, Word, as_integers, magnitude
from hwsim.errors import InputError
from hwsim.fixed.bounds import safe_integer_bits
from hwsim.fixed.core import FixedCore
from hwsim.fixed.formats import Format
from hwsim.substrate.thresholds import Curve

_STEMS = ("weights", "bias", "inputs", "sums", "outputs", "activations", "table")
FILES = (*(f"{stem}.hex" for stem in _STEMS), "parameters.vh")
"""All that a layer's folder may hold."""


def listing(
    core: FixedCore, x: Floats, delays: int, curve: Curve | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """A layer's part of the manifest and its files, for inputs `x` and the threshold `curve`."""
    (mac, output), scaling, slot = core.paths[0], core.scaling(), core.slot
    if not np.isfinite(x).all():
        raise InputError(f"the inputs of {slot.name!r} are not all finite")
    counts = dict(core.counts)
    inputs, sums, outputs = core.trace(x, delays)
    events = ("clipped_inputs", "accumulator_overflows", "clipped_outputs")
    met = {name: int(np.sum(core.counts.get(name, 0) - counts.get(name, 0))) for name in events}
    core.counts = counts  # these vectors were counted when they were read
    multiplier, shift = _multiplier(_number(scaling.output_gain))
    if multiplier > 1 and sums.size and int(magnitude(sums)) * multiplier > 1 << FLOAT_BITS:
        raise InputError(f"{slot.name!r} is too wide to scale exactly: give exact formats")

    input_step, weight_step = 1 / _number(scaling.input_gain), _number(core.step)
    sum_step = _number(scaling.output_step) * _number(scaling.output_gain)
    start = np.zeros((1, 1, slot.columns)) if scaling.start is None else scaling.start
    parts = {
        "weights": (core.memory.codes.host[0], mac.w, weight_step),
        "bias": (start[0, 0], mac.accumulator, sum_step),
        "inputs": (inputs[0], mac.x, input_step),
        "sums": (sums[0], mac.accumulator, sum_step),
        "outputs": (outputs[0], output, _number(scaling.output_step)),
    }
    unit = core.unit
    activation: dict[str, Any] | None = None
    if curve is not None and unit.format is not None:
        values, _ = unit(curve, outputs.astype(np.float64) * scaling.output_step)
        parts["activations"] = unit.format.quantise(values[0])[0], unit.format, unit.format.step
        activation = {"function": type(curve).__name__, "unit": "exact"}
        if unit.serves(curve):
            table = unit.format.quantise(unit.table(curve))[0]
            parts["table"] = table, unit.format, unit.format.step
            activation |= unit.design.table() | {"entries": unit.entries, "range": unit.range}

    numbers = {
        "VECTORS": x.shape[1],
        "DELAYS": delays,
        "INPUTS": slot.rows // delays,
        "OUTPUTS": slot.columns,
        "X_WIDTH": mac.x.width,
        "X_SIGNED": mac.x.signed,
        "W_WIDTH": mac.w.width,
        "W_SIGNED": mac.w.signed,
        "PRODUCT_CAST": mac.product is not None,
        **_cast("PRODUCT", mac.product or mac.accumulator, mac.product_drop),
        **_cast("SUM", mac.accumulator, mac.drop),
        "Y_MULTIPLIER": multiplier,
        **_cast("Y", output, shift),
    }
    parameters = {name: int(n) for name, n in numbers.items()}
    files = {f"{stem}.hex": _hex(codes, word) for stem, (codes, word, _) in parts.items()}
    files["parameters.vh"] = "".join(f"localparam {k} = {n};\n" for k, n in parameters.items())
    layer = {
        "files": {
            f"{stem}.hex": {"shape": list(codes.shape), **_described(word), "step": step}
            for stem, (codes, word, step) in parts.items()
        },
        "product": mac.product and _described(mac.product),
        "activation": activation,
        "parameters": parameters,
        "events": met,
        "safe_integer_bits": _safe_bits(core),
    }
    return layer, files


def _number(factor: Any) -> float:
    return float(np.asarray(factor).item())


def _multiplier(gain: float) -> tuple[int, int]:
    """The odd M and the shift s for which `gain` is `M / 2**s`."""
    top, bottom = gain.as_integer_ratio()
    zeros = (top & -top).bit_length() - 1
    return top >> zeros, bottom.bit_length() - 1 - zeros


def _safe_bits(core: FixedCore) -> dict[str, int | None] | None:
    try:
        return safe_integer_bits(core)._asdict()
    except InputError:  # an unsigned word that can go below zero has none
        return None


def _cast(name: str, word: Word, drop: int) -> dict[str, Any]:
    fields = {"WIDTH": word.width, "SIGNED": word.signed, "DROP": drop}
    fields |= {"ROUNDING": word.rounding, "OVERFLOW": word.overflow}
    return {f"{name}_{field}": value for field, value in fields.items()}


def _described(word: Word) -> dict[str, Any]:
    """A scaled word is described as the integer that it is."""
    whole = Format(word.width, word.signed, word.rounding, word.overflow)
    text = str(word if isinstance(word, Format) else whole)
    return {"format": text, "width": word.width, "signed": word.signed}


def _hex(codes: Ints, word: Word) -> str:
    """One two's complement word on each line, with the last axis running fastest."""
    mask, digits = (1 << word.width) - 1, -(-word.width // 4)
    return "".join(f"{code & mask:0{digits}x}\n" for code in as_integers(codes).flat)
