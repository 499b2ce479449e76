import math
from fractions import Fraction

import pytest

from hwsim.fixed import Format

ROUNDINGS = {
    "AP_TRN": math.floor,
    "AP_TRN_ZERO": math.trunc,
    "AP_RND_CONV": round,
    "AP_RND": lambda v: math.floor(v + Fraction(1, 2)),
    "AP_RND_MIN_INF": lambda v: math.ceil(v - Fraction(1, 2)),
    "AP_RND_INF": lambda v: math.floor(abs(v) + Fraction(1, 2)) * (1 if v > 0 else -1),
    "AP_RND_ZERO": lambda v: math.ceil(abs(v) - Fraction(1, 2)) * (1 if v > 0 else -1),
}
OVERFLOWS = ["AP_WRAP", "AP_SAT", "AP_SAT_ZERO", "AP_SAT_SYM"]


class Oracle:
    """The rules of `ap_fixed` in exact fractions. It shares no arithmetic with hwsim."""

    @staticmethod
    def cast(value, text):
        """The value after a cast, and whether it overflowed."""
        to = Format.parse(text)
        step, span = Fraction(2) ** -to.fraction, 2**to.width
        code = ROUNDINGS[to.rounding.name](Fraction(value) / step)
        low, high = (-span // 2, span // 2 - 1) if to.signed else (0, span - 1)
        if to.overflow.name == "AP_SAT_SYM" and to.signed and to.width > 1:
            low = -high
        if low <= code <= high:
            return code * step, False
        if to.overflow.name == "AP_WRAP":
            return ((code - low) % span + low) * step, True
        return (0 if to.overflow.name == "AP_SAT_ZERO" else min(max(code, low), high)) * step, True

    @classmethod
    def dot(cls, keys, x, w, bias):
        """One output, and whether its sum met an overflow."""
        accumulator, overflowed = keys["accumulator"], False
        total, _ = cls.cast(cls.cast(bias, keys.get("bias") or accumulator)[0], accumulator)
        for a, b in zip(x, w, strict=True):
            term = cls.cast(a, keys["input"])[0] * cls.cast(b, keys["weight"])[0]
            term, early = cls.cast(term, keys["product"]) if keys.get("product") else (term, False)
            total, late = cls.cast(total + term, accumulator)
            overflowed |= early or late
        return cls.cast(total, keys["output"])[0], overflowed

    @staticmethod
    def format(rng, widest, integer=(-1, 5), signed=0.8):
        name = "ap_fixed" if rng.random() < signed else "ap_ufixed"
        modes = f"{rng.choice(list(ROUNDINGS))},{rng.choice(OVERFLOWS)}"
        return f"{name}<{rng.integers(1, widest + 1)},{rng.integers(*integer)},{modes}>"


@pytest.fixture(scope="session")
def oracle():
    return Oracle
