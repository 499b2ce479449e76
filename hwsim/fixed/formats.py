"""Fixed-point formats, written as the `ap_fixed` types of high-level synthesis are."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.integer import FAR, Overflow, Rounding, Word, as_integers, cast, quantise, scale
from hwsim.errors import InputError, unknown
from hwsim.substrate import checks

MOST_BITS = 256
_TYPE = re.compile(r"\s*(?:ap_)?(u?)(fixed|int)\s*<([^<>]*)>\s*", re.IGNORECASE | re.ASCII)
_NUMBER = re.compile(r"[+-]?[0-9]{1,9}")


@dataclass(frozen=True)
class Format(Word):
    """A word whose code k stands for `k * 2**-fraction`.

    >>> Format.parse("ap_fixed<8,3,AP_RND,AP_SAT>").encode([0.11, 100.0]).tolist()
    [4, 127]
    """

    fraction: int = 0

    @classmethod
    def parse(cls, text: str | Format) -> Format:
        """Read `ap_fixed<W,I,Q,O>`, `ap_ufixed<W,I,Q,O>`, `ap_int<W>` or `ap_uint<W>`."""
        if isinstance(text, Format):
            return text
        match = _TYPE.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise InputError(
                f"expected a format such as 'ap_fixed<8,3,AP_RND,AP_SAT>', not {text!r}"
            )
        parts = [part.strip() for part in match[3].split(",")]
        if match[2].lower() == "int":
            if len(parts) > 1:
                raise InputError(f"an integer format has only a width, unlike {text!r}")
            parts *= 2
        if not (2 <= len(parts) <= 5 and all(_NUMBER.fullmatch(part) for part in parts[:2])):
            raise InputError(
                f"{text!r} must give its width and its integer bits as whole numbers, "
                "and may then give a rounding mode and an overflow mode"
            )
        width, integer = int(parts[0]), int(parts[1])
        if not (1 <= width <= MOST_BITS and abs(integer) <= MOST_BITS):
            raise InputError(
                f"{text!r} must have 1 to {MOST_BITS} bits, "
                f"and -{MOST_BITS} to {MOST_BITS} integer bits"
            )
        rounding, overflow, kept = parts[2:] + ["AP_TRN", "AP_WRAP", "0"][len(parts) - 2 :]
        if kept != "0":
            raise InputError(f"{text!r} asks for saturation bits, which are not emulated")
        modes = _mode(Rounding, rounding), _mode(Overflow, overflow)
        return cls(width, not match[1], *modes, width - integer)

    def __str__(self) -> str:
        name = "ap_fixed" if self.signed else "ap_ufixed"
        return f"{name}<{self.width},{self.integer},{self.rounding.name},{self.overflow.name}>"

    @property
    def integer(self) -> int:
        """The bits left of the binary point, the sign among them."""
        return self.width - self.fraction

    @property
    def step(self) -> float:
        """The value of the lowest bit."""
        return 2.0**-self.fraction

    def encode(self, values: ArrayLike) -> Ints:
        """The raw codes of `values`: int64, or Python integers where that cannot hold them."""
        given = checks.numbers(values, "values")
        return raw(self.quantise(np.atleast_1d(given))[0], self).reshape(given.shape)

    def decode(self, codes: ArrayLike) -> Floats:
        """The values of raw `codes`, to the nearest float64."""
        return self.checked(codes, "codes").astype(np.float64) * self.step

    def requantise(self, codes: ArrayLike, source: str | Format) -> Ints:
        """The raw codes that a cast gives for raw `codes` of the format `source`."""
        source = Format.parse(source)
        given = source.checked(codes, "codes")
        found, _ = cast(np.atleast_1d(given), source.fraction - self.fraction, self)
        return raw(found, self).reshape(given.shape)

    def quantise(self, values: Floats) -> tuple[Ints, Bools | None]:
        """`encode` without its checks: the engines' codes, and which values overflowed."""
        near = np.clip(values.astype(np.float64, copy=False), -FAR, FAR)
        return quantise(scale(near, 2.0**self.fraction, self), self)

    def round(self, values: Floats) -> tuple[Floats, Bools | None]:
        """`values` on this format's grid, and which overflowed. What is not finite becomes NaN."""
        finite = np.isfinite(values)
        codes, beyond = self.quantise(np.where(finite, values, 0))
        return np.where(finite, codes.astype(np.float64, copy=False) * self.step, np.nan), beyond

    def checked(self, codes: Any, what: str) -> Ints:
        """A user's raw `codes` as Python integers, if this format has them all."""
        given = np.array(codes, object)
        lowest = -self.reach if self.signed else 0
        for code in given.flat:
            if not (isinstance(code, int | np.integer) and lowest <= int(code) <= self.high):
                raise InputError(
                    f"{what} must be integers from {lowest} to {self.high}, not {code!r}"
                )
        return np.asarray(np.frompyfunc(int, 1, 1)(given), object)


def raw(codes: Ints, word: Word) -> Ints:
    """The engines' codes as users get them."""
    return as_integers(codes, np.int64 if word.high < 1 << 63 else object)


def _mode[Mode: IntEnum](modes: type[Mode], name: str) -> Mode:
    spelt = "AP_" + name.upper().removeprefix("AP_")
    if spelt not in modes.__members__:
        raise unknown(f"{modes.__name__.lower()} mode", name, modes.__members__)
    return modes[spelt]
