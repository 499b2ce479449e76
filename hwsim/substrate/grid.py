"""How an array is cut into tiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwsim.arrays import Floats, Ints


@dataclass(frozen=True)
class Grid:
    """`rows` x `columns` weights on tiles of at most `block` x `width`. The last may be ragged."""

    rows: int
    columns: int
    block: int
    width: int

    @classmethod
    def of(cls, rows: int, columns: int, tile: tuple[int, int] | None) -> Grid:
        block, width = tile or (rows, columns)
        return cls(rows, columns, min(block, rows), min(width, columns))

    def facing(self, transposed: bool) -> Grid:
        """The grid as a read in this direction sees it: its rows are the driven lines."""
        return self._transposed if transposed else self

    @cached_property
    def _transposed(self) -> Grid:
        return Grid(self.columns, self.rows, self.width, self.block)

    @property
    def shape(self) -> tuple[int, int]:
        """The tiles down and across."""
        return -(-self.rows // self.block), -(-self.columns // self.width)

    @cached_property
    def heights(self) -> Ints:
        """The rows of each row block."""
        return np.diff(np.arange(0, self.rows, self.block), append=self.rows)

    @property
    def widths(self) -> Ints:
        """The columns of each run of tiles across."""
        return self.facing(True).heights

    def tiles(self) -> Iterator[tuple[slice, slice]]:
        """Each tile's rows and columns."""
        for row in range(0, self.rows, self.block):
            for column in range(0, self.columns, self.width):
                yield slice(row, row + self.block), slice(column, column + self.width)

    def reduce(self, values: Floats, how: np.ufunc) -> Floats:
        """Combine (..., rows, columns) within each tile, to (..., down, across)."""
        if self.shape == (1, 1):  # many times quicker
            whole: Floats = how.reduce(values, axis=(-2, -1), keepdims=True)
            return whole
        across = how.reduceat(values, np.arange(0, self.columns, self.width), axis=-1)
        return how.reduceat(across, np.arange(0, self.rows, self.block), axis=-2)

    def to_columns(self, per_tile: Floats) -> Floats:
        """(..., down, across) repeated to (..., down, columns)."""
        return np.repeat(per_tile, self.widths, axis=-1)

    def to_rows(self, per_block: Floats) -> Floats:
        """(..., down or 1, n) as something that broadcasts to (..., rows, n)."""
        return per_block if per_block.shape[-2] == 1 else np.repeat(per_block, self.heights, -2)
