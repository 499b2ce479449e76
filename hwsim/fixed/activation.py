"""Threshold functions as lookup tables and piecewise-linear units."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.fixed.design import Activation
from hwsim.fixed.formats import Format
from hwsim.substrate.thresholds import Curve, Linear, Ramp, Rectifier, Step

_INDEX = {"nearest": np.rint, "floor": np.floor, "toward-zero": np.trunc}


class Unit:
    """Entry k holds the function at `k * pitch`, for k from `first` on.

    An entry is worked out when it is read, which gives what a stored table gives for any curve.
    """

    def __init__(self, design: Activation, output: Format | None) -> None:
        self.design = design
        self.format = output if design.format is None else Format.parse(design.format)
        self.entries = design.entries or (1024 if design.unit == "table" else 16)
        self.range = design.range or 8.0
        self.pitch = 2 * self.range / self.entries
        self.first = -(self.entries // 2)

    def serves(self, curve: Curve) -> bool:
        """Whether `curve` goes through the table or the lines."""
        by_comparators = isinstance(curve, Linear | Ramp | Rectifier | Step)
        return self.design.unit is not None and not by_comparators

    def __call__(self, curve: Curve, u: Floats) -> tuple[Floats, Bools | None]:
        """The results, and which of them overflowed their format."""
        if not self.serves(curve):
            return self._rounded(curve(u))
        position = np.divide(u, self.pitch, dtype=np.float64)
        if self.design.unit == "table":
            index = _INDEX[self.design.index or "nearest"](position)
            return self._entry(curve, index.clip(self.first, self.first + self.entries - 1))
        # Lines run from end to end of the range, so an odd number of them has no knot at 0.
        half = self.entries / 2
        position = position.clip(-half, half) + half
        line = np.minimum(np.floor(position), self.entries - 1)
        left, right = (self._entry(curve, line - half + end)[0] for end in (0, 1))
        return self._rounded(left + (right - left) * (position - line))

    def table(self, curve: Curve) -> Floats:
        """The entries, or the knots of the lines, from the lowest input up."""
        if self.design.unit == "table":
            return self._entry(curve, np.arange(self.entries) + float(self.first))[0]
        return self._entry(curve, np.arange(self.entries + 1) - self.entries / 2)[0]

    def _entry(self, curve: Curve, index: Floats) -> tuple[Floats, Bools | None]:
        return self._rounded(curve(index * self.pitch))

    def _rounded(self, y: Floats) -> tuple[Floats, Bools | None]:
        return (y, None) if self.format is None else self.format.round(y)
