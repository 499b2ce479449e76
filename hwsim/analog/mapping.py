"""Weights as conductances, and conductances as weights."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from hwsim.analog.cells.cell import Cell
from hwsim.arrays import Floats
from hwsim.engines.matrix import empty
from hwsim.engines.read import quantise
from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Whole

MOST_WEIGHT_BITS = 32


class Slicing(Description):
    """A weight's code, cut into digits. Each digit has an array and converters of its own."""

    slices: Annotated[Whole, Field(ge=1, le=16)]
    """The digits of each weight."""
    bits: Annotated[Whole, Field(ge=1, le=16)]
    """The bits of each digit. The differential mapping adds a sign to them, and the offset
    mapping takes its sign from them."""

    @model_validator(mode="after")
    def _not_too_wide(self) -> Self:
        if self.slices * self.bits > MOST_WEIGHT_BITS:
            raise InputError(f"slices times bits must be at most {MOST_WEIGHT_BITS}")
        return self


class Mapping:
    """Levels are (C, rows, columns). Conductances are (C, planes, rows, columns).

    The planes are the slices, most significant first, and within each its one or two rails.
    """

    def __init__(self, name: str, cell: Cell, slicing: Slicing | None) -> None:
        self._offset, self._slicing = name == "offset", slicing
        self._g_min, self._window = cell.g_min, cell.g_max - cell.g_min
        self._steps = cell.levels and cell.levels - 1
        self.rails = 2 if name == "differential" else 1
        self.unit = self._window / (2 if self._offset else 1)
        """The conductance that reads as 1."""
        self.peak = 1.0 if self.rails == 2 else cell.g_max / self.unit
        """The most that one weight's cells can read as."""
        self.slice_gains = [1.0]
        """What each slice's reading is multiplied by."""
        if slicing is not None:
            self._top = 2 ** (slicing.slices * slicing.bits - self._offset) - 1
            base = 2**slicing.bits
            digit = (base - 1) * self.unit / self._window / self._top
            self.slice_gains = [digit * base**k for k in reversed(range(slicing.slices))]
        self.planes = len(self.slice_gains) * self.rails
        # With an even number of cell levels, none is at mid conductance.
        zeros = self._fractions(np.zeros((1, 1, 1)))[0, :: self.rails, 0, 0]
        self.zeros = [(self._g_min + self._window * float(zero)) / self.unit for zero in zeros]
        """What one cell of each slice reads as, for a weight of zero."""

    @property
    def discrete(self) -> bool:
        return self._slicing is not None or bool(self._steps)

    def snap(self, levels: Floats) -> Floats:
        """The nearest levels that a discrete mapping can hold."""
        if self._slicing is not None:
            return quantise(levels, self._top)
        if self._offset:
            snapped: Floats = 2 * quantise((levels + 1) / 2, self._steps) - 1
            return snapped
        return quantise(levels, self._steps)

    def targets(self, levels: Floats, dtype: type = np.float64) -> Floats:
        """The conductances that the cells are asked for."""
        fractions = self._fractions(levels if self._slicing else levels.astype(dtype, copy=False))
        fractions *= self._window
        if self._g_min:
            fractions += self._g_min
        return fractions.astype(dtype, copy=False)

    def readings(self, conductance: Floats) -> Floats:
        """What each slice's cells read as, (C, slices, rows, columns)."""
        if self.rails == 1:
            return conductance / self.unit
        difference = _combined(np.subtract, conductance)
        difference /= self.unit
        return difference

    def variances(self, variance: Floats) -> Floats:
        """The variance of those readings, from that of each cell."""
        if self.rails == 1:
            return variance / self.unit**2
        total = _combined(np.add, variance)
        total *= self.unit**-2
        return total

    def levels(self, conductance: Floats) -> Floats:
        """The levels that the cells of an unsliced array stand for."""
        return self.readings(conductance)[:, 0] - (self.zeros[0] if self.rails == 1 else 0)

    def _fractions(self, levels: Floats) -> Floats:
        """How far up its window each cell is. The result is a new array."""
        if self._slicing is not None:
            shares = self._digits(levels)
        else:
            shares = ((levels + 1) / 2 if self._offset else levels)[:, None]
        if self.rails == 1:
            return shares.copy()
        pairs = np.empty((len(shares), 2 * shares.shape[1], *shares.shape[2:]), shares.dtype)
        shares.clip(0, np.inf, out=pairs[:, ::2])
        np.subtract(pairs[:, ::2], shares, out=pairs[:, 1::2])
        return pairs

    def _digits(self, levels: Floats) -> Floats:
        """Each slice's digit as a share of the largest, with the sign of the weight's code."""
        assert self._slicing is not None
        base = 2**self._slicing.bits
        codes = np.rint(levels * self._top)[:, None] + (self._top + 1 if self._offset else 0)
        places = float(base) ** np.arange(self._slicing.slices)[::-1, None, None]
        digits: Floats = np.sign(codes) * (np.abs(codes) // places % base) / (base - 1)
        return digits


def _combined(how: np.ufunc, rails: Floats) -> Floats:
    """One value for each pair, in memory that a CPU's kernels can read without a copy."""
    plus, minus = rails[:, ::2], rails[:, 1::2]
    out = empty(plus.shape, rails.dtype)
    how(plus, minus, out=out)
    return out
