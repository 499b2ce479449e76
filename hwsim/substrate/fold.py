"""What a back end makes of its cells: effective matrices, and the noise that a read adds."""

from dataclasses import dataclass, replace

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.tile import Light
from hwsim.substrate.grid import Grid


@dataclass(frozen=True, eq=False)
class Fold:
    """One set of converted columns, as a read in one direction finds it now.

    An array is the sum of its folds: usually one, and more for slices or reference columns.
    Rows are the driven lines. Shapes and meanings are those of `engines.tile.Tiles`, in units of
    the full-scale weight, and `gain`, `offset` and `zero` need only broadcast to (C, K, N).
    """

    matrix: Floats
    gain: Floats | float = 1.0
    offset: Floats | float | None = None
    zero: Floats | None = None
    variance: Floats | None = None
    power: Floats | None = None
    light: Light | None = None
    peak: float = 1.0
    """The most that one full-scale input can add to a reading."""
    shared: bool = False
    """A reference: it has one column for each tile across, which is added to all of that tile's."""


def effective(folds: list[Fold], grid: Grid) -> Floats:
    """The matrix that the folds multiply by, (C, rows, columns), if nothing clips or rounds."""
    total = np.zeros((1, 1, 1))
    for fold in folds:
        part = fold.matrix * _per_cell(fold.gain, grid)
        if fold.offset is not None:
            part = part - _per_cell(fold.offset, grid)
        total = total + (grid.to_columns(part) if fold.shared else part)
    return total


def masked(folds: list[Fold], grid: Grid, mask: Bools) -> list[Fold]:
    """The folds with exactly nothing, neither weight nor cell noise, where `mask` is False."""
    if all(fold.offset is None and not fold.shared for fold in folds):
        folds = [replace(fold, matrix=np.where(mask, fold.matrix, 0)) for fold in folds]
    else:
        # What is subtracted from a whole row has to be there to subtract.
        first, *rest = folds
        excess = np.where(mask, 0, effective(folds, grid)) / _per_cell(first.gain, grid)
        folds = [replace(first, matrix=(first.matrix - excess).astype(first.matrix.dtype)), *rest]
    return [
        fold
        if fold.variance is None or fold.shared
        else replace(fold, variance=fold.variance * mask)
        for fold in folds
    ]


def _per_cell(values: Floats | float, grid: Grid) -> Floats:
    return grid.to_rows(np.array(values, np.float64, ndmin=3))
