"""Set hwsim's casts, products and filters beside APyTypes, on random signed formats.

    python benchmarks/validation/apytypes_casts.py

It covers the modes that both have: all seven roundings, with wrapping and with saturation.
"""

from collections import Counter
from dataclasses import replace
from itertools import product
from typing import Any

import apytypes
import numpy as np
from apytypes import APyFixedAccumulatorContext, APyFixedArray, OverflowMode, QuantizationMode

import hwsim
from hwsim.fixed import Format, multiply

ROUNDINGS = {
    "AP_TRN": QuantizationMode.TRN,
    "AP_TRN_ZERO": QuantizationMode.TRN_ZERO,
    "AP_RND": QuantizationMode.RND,
    "AP_RND_ZERO": QuantizationMode.RND_ZERO,
    "AP_RND_INF": QuantizationMode.RND_INF,
    "AP_RND_MIN_INF": QuantizationMode.RND_MIN_INF,
    "AP_RND_CONV": QuantizationMode.RND_CONV,
}
OVERFLOWS = {"AP_WRAP": OverflowMode.WRAP, "AP_SAT": OverflowMode.SAT}
rng = np.random.default_rng(0)
compared: Counter[str] = Counter()
differing: Counter[str] = Counter()


def draw(widths: tuple[int, int], integer: tuple[int, int], modes: str = "AP_TRN") -> Format:
    return Format.parse(f"ap_fixed<{rng.integers(*widths)},{rng.integers(*integer)},{modes}>")


def codes(of: Format, *shape: int) -> Any:
    return rng.integers(of.low, of.high + 1, shape)


def theirs(raw: Any, of: Format) -> Any:
    return APyFixedArray((raw % (1 << of.width)).tolist(), of.integer, of.fraction)


def modes(of: Format) -> dict[str, Any]:
    return {"quantization": ROUNDINGS[of.rounding.name], "overflow": OVERFLOWS[of.overflow.name]}


def cast(values: Any, to: Format) -> Any:
    # Widening first leaves room for the carry out of the rounding.
    wide = values.cast(max(values.int_bits, to.integer) + 2, max(values.frac_bits, to.fraction))
    return wide.cast(to.integer, to.fraction, **modes(to))


def note(what: str, ours: Any, values: Any, of: Format) -> None:
    compared[what] += ours.size
    differing[what] += int(np.sum(of.decode(ours) != values.to_numpy()))


def trial(pair: str, engine: str) -> None:
    x_format, w_format = draw((3, 13), (0, 3)), draw((3, 13), (0, 3))
    narrow, output = draw((5, 17), (1, 5), pair), draw((3, 13), (1, 5), pair)
    keys = {"kind": "fixed", "input": x_format, "weight": w_format}
    x, w = codes(x_format, 8, 24), codes(w_format, 24, 8)
    a, b = theirs(x, x_format), theirs(w, w_format)

    note("casts", output.requantise(x, x_format), cast(a, output), output)
    exact = keys | {"output": output}
    note("exact products", multiply(exact, x, w, None, engine).outputs, cast(a @ b, output), output)
    found = multiply(exact, x.reshape(-1, 1), w[:, :1, None], None, engine).outputs[:, 0]
    sums = apytypes.convolve(a.flatten(), theirs(w[:, 0], w_format))[: x.size]
    note("exact filters", found, cast(sums, output), output)

    for what, rounds_terms in (("sums cast at each term", False), ("with a product cast", True)):
        total = theirs(np.zeros((8, 8), int), narrow)
        for i in range(24):
            term = theirs(x[:, i : i + 1], x_format) * theirs(w[i : i + 1], w_format)
            total = cast(total + (cast(term, narrow) if rounds_terms else term), narrow)
        design = keys | {"accumulator": narrow, "product": narrow if rounds_terms else None}
        note(what, multiply(design, x, w, None, engine).sums, total, narrow)

    # The context rounds each product, and may saturate it. It wraps nothing, and adds exactly.
    with APyFixedAccumulatorContext(narrow.integer, narrow.fraction, **modes(narrow)):
        context = (a @ b).to_numpy()
    roomy = replace(narrow, width=narrow.width + 8) if pair.endswith("WRAP") else narrow
    readings = {
        "context, against a product cast alone": {"product": roomy},
        "context, against ap_fixed of its format": {"product": narrow, "accumulator": narrow},
    }
    for what, formats in readings.items():
        array = hwsim.hardware(keys | formats).build(engine=engine).array(w_format.decode(w))
        compared[what] += context.size
        differing[what] += int(np.sum(array.forward(x_format.decode(x)) != context))


if __name__ == "__main__":
    engines = ("numpy", "opencl")
    for rounding, overflow, engine, _ in product(ROUNDINGS, OVERFLOWS, engines, range(20)):
        trial(f"{rounding},{overflow}", engine)
    print(f"APyTypes {apytypes.__version__}")
    for what, n in compared.items():
        print(f"{what:52}{differing[what]:7,} of {n:,} differ")
