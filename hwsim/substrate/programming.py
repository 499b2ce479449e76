"""The controller of an array: the weights that it wants, and when each cell was last written."""

from typing import Any, Literal

import numpy as np

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines.matrix import Matrix
from hwsim.substrate.core import Slot, full_scale, whole_chips
from hwsim.substrate.grid import Grid


class Controller:
    """Gathers updates in a register, and turns weights into levels between -1 and 1.

    Every attribute has three axes that broadcast to (chips, rows, columns), or is a plain number
    while all cells agree. Arrays are replaced and never changed, so others may keep them.
    """

    def __init__(
        self, slot: Slot, grid: Grid, scale: Literal["array", "tile", "column"], signed: bool
    ) -> None:
        self._slot, self._grid, self._scaling, self._signed = slot, grid, scale, signed
        self.register = Matrix(np.zeros((1, slot.rows, slot.columns)))
        self.bound: Floats = np.full((1, 1, 1), slot.bound or 1.0)
        self.scale: Floats = self.bound
        """The weight at full scale: for each chip, for each tile (C, down, across) or column."""
        self.levels: Floats = np.zeros((1, slot.rows, slot.columns))
        """What each cell was last asked to hold."""
        self.writes: Any = 0
        """How often each cell has been written."""
        self.written_s: Any = slot.clock.now_s
        """When each cell was last written."""
        self.version = 0
        """Grows whenever any cell is written."""
        self._pending: Count = 0

    def write(self, weights: Floats, cells: Bools | None) -> tuple[Bools | None, Bools]:
        """Set and program `cells`. Returns those written (None for all), and those clipped."""
        slot = self._slot
        weights = np.broadcast_to(weights, (len(weights), slot.rows, slot.columns))
        if slot.mask is not None:
            weights = np.where(slot.mask, weights, 0)
        if slot.bound is None and (whole := whole_chips(cells)) is not False:
            self.bound = np.where(whole, full_scale(weights), self.bound)
        held = np.clip(weights, *self._limits)
        clipped = held != weights
        if cells is not None:
            held, clipped = np.where(cells, held, self.register.host), clipped & cells
        self.register.replace(held)
        chips = None if cells is None else cells.any(axis=(1, 2))
        return self._program(chips, True if cells is None else cells), clipped

    def update(
        self, x: Floats, d: Floats, rate: float, decay: Floats | float | None, where: Bools | None
    ) -> Count:
        """Add an update to the register. Returns how many weights it clipped."""
        x, d = x.astype(np.float64, copy=False), d.astype(np.float64, copy=False)
        self._pending = self._pending + (1 if where is None else where.astype(np.int64))
        slot = self._slot
        return slot.engine.outer(self.register, x, d, rate, decay, slot.mask, self._limits, where)

    def flush(self, every: int) -> Bools | Literal[False] | None:
        """Reprogram the changed cells of each chip that has gathered `every` updates.

        Returns the cells written: None for all, False for none.
        """
        due = np.atleast_1d(self._pending >= every)
        if not due.any():
            return False
        self._pending = 0 if due.all() else np.where(due, 0, self._pending)
        return self._program(None if due.all() else due, False)

    def scale_for(self, weights: Floats) -> Floats:
        """The scale that these weights would get."""
        if self._scaling == "array":
            return self.bound
        size = np.abs(weights)
        by_tile = self._scaling == "tile"
        peaks = self._grid.reduce(size, np.maximum) if by_tile else size.max(axis=1, keepdims=True)
        return np.where(peaks > 0, np.minimum(peaks, self.bound), self.bound)

    def per_cell(self, scale: Floats) -> Floats:
        """A scale as something that broadcasts to (chips, rows, columns)."""
        if self._scaling == "tile":
            return self._grid.to_rows(self._grid.to_columns(scale))
        return scale

    def levels_for(self, weights: Floats) -> Floats:
        """The levels that these weights would get."""
        return np.clip(weights, *self._limits) / self.per_cell(self.scale_for(weights))

    @property
    def _limits(self) -> tuple[Floats | float, Floats | float]:
        bound = self._slot.bound or self.bound
        return (-bound if self._signed else 0.0), bound

    def _program(self, chips: Bools | None, forced: Bools | bool) -> Bools | None:
        """Bring the cells of `chips` up to the register. Only `forced` ones are written in vain."""
        weights = self.register.host
        scale = self.scale_for(weights)
        levels = weights / self.per_cell(scale)
        if chips is not None:
            picked = chips[:, None, None]
            scale, levels = (
                np.where(picked, scale, self.scale),
                np.where(picked, levels, self.levels),
            )
        written = None if forced is True else (levels != self.levels) | forced
        if written is not None and written.all():
            written = None
        now = self._slot.clock.now_s
        if written is None:
            self.writes, self.written_s = self.writes + 1, now
        else:
            self.writes = self.writes + written.astype(np.uint32)
            if np.any(self.written_s != now):
                self.written_s = np.where(written, now, self.written_s)
        self.scale, self.levels = scale, levels
        self.version += 1
        return written
