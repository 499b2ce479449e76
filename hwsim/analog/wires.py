"""Wire resistance, folded exactly into one matrix by a Schur recursion. Cells are linear.

Row i is driven at its column-0 end through one segment. Column j ends after the last row, through
one segment, at 0 V. The far ends are open. The column currents are then `V @ G_eff`, and by
reciprocity a read from the columns' ends gives `V @ G_eff.T`.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import in_units

Ohms = Annotated[float, in_units("ohm"), Field(ge=0)]

LARGEST = 1024
_VALUES_AT_ONCE = 1 << 16
_SEPARABLE = 300  # up to this attenuation, exp(a - b) is safe as exp(a) exp(-b), which is quicker
_DIRECT = 16  # below this size LAPACK's inverse is as quick as matrix products


class Wires(Description):
    """The resistance of the wire between two neighbouring cells."""

    word: Ohms = 0.0
    """Along a row."""
    bit: Ohms = 0.0
    """Along a column."""

    @property
    def present(self) -> bool:
        return self.word > 0 or self.bit > 0

    def check_tile(self, rows: int, columns: int) -> None:
        """Refuse a tile that would take too long to solve."""
        if self.word and self.bit and max(rows, columns) * min(rows, columns) ** 3 > LARGEST**4:
            raise InputError(
                f"wires: a tile of {rows} x {columns} takes more work than the limit, which is "
                f"that of {LARGEST} x {LARGEST}. Give a smaller tile."
            )


def effective_conductance(conductance: Floats, word: float, bit: float) -> Floats:
    """`G_eff` in float64, for a stack of tiles (..., rows, columns)."""
    rows, columns = conductance.shape[-2:]
    if columns > rows if word and bit else not bit:
        # The work goes as rows * columns³. Seen from its columns, a tile is one of the same kind.
        return _mirror(effective_conductance(_mirror(conductance), bit, word))
    tiles = conductance.reshape(-1, rows, columns).astype(np.float64)
    if not word:
        ladders = tiles[:, ::-1].swapaxes(1, 2)
        taps = _Ladders(ladders, bit).transfer.swapaxes(1, 2)[:, ::-1]
        return taps.reshape(conductance.shape)
    step = max(1, _VALUES_AT_ONCE // (rows * columns))
    runs = [_sweep(tiles[at : at + step], word, bit) for at in range(0, len(tiles), step)]
    return np.concatenate(runs).reshape(conductance.shape)


def _mirror(tiles: Floats) -> Floats:
    return tiles[..., ::-1, ::-1].swapaxes(-1, -2)


class _Ladders:
    """Lines that are fed at one end, each cell leading to a node that is held at 0 V.

    With `T` the line's Laplacian and `D` its cells, the admittance between those nodes is
    `D - r D (T + r D)^-1 D`. The inverse of a tridiagonal matrix follows from two recurrences.
    """

    def __init__(self, conductance: Floats, resistance: float) -> None:
        self.conductance, self.resistance = conductance, resistance
        load = np.moveaxis(conductance * resistance, -1, 0)
        # In units of one segment: what each node sees to ground on its far and its near side.
        far, near = np.zeros(load.shape), np.ones(load.shape)
        for j in range(1, len(load)):
            beyond, before = far[-j] + load[-j], near[j - 1] + load[j - 1]
            far[-j - 1], near[j] = beyond / (1 + beyond), before / (1 + before)
        self.impedance = np.moveaxis(1 / (near + load + far), 0, -1)
        self.attenuation = np.moveaxis(np.cumsum(np.log1p(load + far), axis=0), 0, -1)
        """Minus the logarithm of each node's voltage, for 1 V at the driver."""
        self.transfer: Floats = conductance * np.exp(-self.attenuation)

    def coupling(self, line: int, upper: Floats) -> Floats:
        """`r D (T + r D)^-1 D` for one line of each tile. `upper` is 1 above the diagonal."""
        cells, fall = self.conductance[:, line], self.attenuation[:, line]
        near, far = self.resistance * cells * self.impedance[:, line], cells
        if fall[:, -1].max() < _SEPARABLE:
            half = (near * np.exp(fall))[:, :, None] * (far * np.exp(-fall))[:, None, :]
        else:
            half = np.exp((fall[:, :, None] - fall[:, None, :]).clip(-700, 0))
            half *= near[:, :, None] * far[:, None, :]
        half *= upper
        both: Floats = half + half.swapaxes(1, 2)
        return both


def _sweep(tiles: Floats, word: float, bit: float) -> Floats:
    """Go down the rows, keeping the Norton equivalent of all that lies above."""
    count, rows, columns = tiles.shape
    ladders = _Ladders(tiles, word)
    upper = np.triu(np.ones((columns, columns))) - np.eye(columns) / 2
    sources = ladders.transfer.copy()
    # With Y the admittance from above, `passed` is (1 + bit Y)^-1: the share of a current that
    # goes on down one segment. The admittance below that segment is (1 - passed) / bit.
    passed = np.tile(np.eye(columns), (count, 1, 1))
    for row in range(rows):
        system = ladders.coupling(row, upper * -bit)
        system -= passed
        np.einsum("tii->ti", system)[...] += 2 + bit * tiles[:, row]
        passed = _invert(system)
        sources[:, : row + 1] = sources[:, : row + 1] @ passed
    return sources


def _invert(matrices: Floats) -> Floats:
    """The inverses of symmetric positive definite matrices, by halves, in matrix products."""
    half = matrices.shape[1] // 2
    if matrices.shape[1] <= _DIRECT:
        return np.linalg.inv(matrices)
    first, across = _invert(matrices[:, :half, :half]), matrices[:, half:, :half]
    solved = across @ first
    second = _invert(matrices[:, half:, half:] - solved @ across.swapaxes(1, 2))
    corner = -(second @ solved)
    inverse = np.empty(matrices.shape)
    inverse[:, :half, :half] = first - solved.swapaxes(1, 2) @ corner
    inverse[:, half:, :half], inverse[:, :half, half:] = corner, corner.swapaxes(1, 2)
    inverse[:, half:, half:] = second
    return inverse
