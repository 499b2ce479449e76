"""The controller of an array: the weights that it wants, and when each cell was last written."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines.matrix import Matrix
from hwsim.substrate.core import Slot, full_scale, whole_chips
from hwsim.substrate.grid import Grid

Written = Bools | Literal[False] | None
"""The cells that were written, (C, rows, columns): None for all, and False for none."""


def countdown(
    pending: Count, every: int, where: Bools | None
) -> tuple[Count, Bools | Literal[False] | None]:
    """Count an update. Returns the new counts, and the chips due: None for all, False for none."""
    pending = pending + (1 if where is None else where.astype(np.int64))
    if isinstance(pending, int):
        return (0, None) if pending >= every else (pending, False)
    due = pending >= every
    if due.all():
        return 0, None
    return np.where(due, 0, pending), due if due.any() else False


class Log:
    """When cells were written. A field is a plain number for as long as all cells agree."""

    def __init__(self, now_s: float) -> None:
        self.version = 0
        """Grows whenever any cell is written."""
        self.latest: Bools | None = None
        """The cells of the last write, or None for all."""
        self.rounds: Any = 0
        """(C, 1, 1): the writes that reached any cell of each chip."""
        self.epochs: Any = 0
        """The round in which each cell was last written. The cells of one write share it, so
        their random draws are one run of the generator's counter."""
        self.writes: Any = 0
        """How often each cell has been written."""
        self.written_s: Any = now_s
        """When each cell was last written."""

    def record(self, written: Bools | None, now_s: float) -> None:
        self.version += 1
        self.latest = written
        if written is None:
            self.epochs = self.rounds = self.rounds + 1
            self.writes, self.written_s = self.writes + 1, now_s
            return
        flags = written.astype(np.uint32)
        self.rounds = self.rounds + written.any(axis=(1, 2), keepdims=True).astype(np.uint32)
        self.epochs = np.maximum(self.epochs, flags * self.rounds)
        self.writes = self.writes + flags
        if not isinstance(self.written_s, float) or self.written_s != now_s:
            self.written_s = np.where(written, now_s, self.written_s)


class Controller:
    """Gathers updates in a register, and turns weights into levels between -1 and 1.

    Every attribute has three axes that broadcast to (chips, rows, columns), or is a plain number
    while all cells agree. Arrays are replaced and never changed, so others may keep them.

    A tile's or a column's scale is chosen afresh when all of it is written. Anything less leaves
    the scale, and so the other cells, alone, unless a weight outgrows it: then it widens, and all
    the cells that share it are programmed again.
    """

    def __init__(
        self,
        slot: Slot,
        grid: Grid,
        scale: Literal["array", "tile", "column"],
        signed: bool,
        snap: Callable[[Floats], Floats] | None = None,
    ) -> None:
        """`snap` rounds levels to those that cells can hold, so that less is not worth a write."""
        self._slot, self._grid, self._scaling, self._signed = slot, grid, scale, signed
        self._snap = snap
        self.register = Matrix(np.zeros((1, slot.rows, slot.columns)))
        self.bound: Floats = np.full((1, 1, 1), slot.bound or 1.0)
        self.scale: Floats = self.bound
        """The weight at full scale: for each chip, for each tile (C, down, across) or column."""
        self.levels: Floats = np.zeros((1, slot.rows, slot.columns))
        """What each cell was last asked to hold."""
        self.log = Log(slot.clock.now_s)
        self.version = 0
        """Grows whenever a level or a scale changes, or a cell is written."""
        self._pending: Count = 0
        self._offsets: Floats | None = None
        self._expected_peaks: Floats = np.zeros((1, 1, 1))
        self._peaks: Floats = self._expected_peaks

    @property
    def writes(self) -> Any:
        """How often each cell has been written."""
        return self.log.writes

    @property
    def written_s(self) -> Any:
        """When each cell was last written."""
        return self.log.written_s

    def write(self, weights: Floats, cells: Bools | None) -> tuple[Written, Bools]:
        """Set and program `cells`. Returns those written, and those clipped."""
        slot = self._slot
        weights = np.broadcast_to(weights, (len(weights), slot.rows, slot.columns))
        if slot.mask is not None:
            weights = np.where(slot.mask, weights, 0)
        if slot.bound is None and (whole := whole_chips(cells)) is not False:
            self.bound = np.where(whole, full_scale(weights, slot.shared_scale), self.bound)
        held = np.clip(weights, *self.limits)
        clipped = held != weights
        if cells is not None:
            held, clipped = np.where(cells, held, self.register.host), clipped & cells
        self.register.replace(held)
        if self._scaling != "array":
            self._peaks = np.where(self._covered(cells), self._expected_peaks, self._peaks)
        chips: Any = None if cells is None else cells.any(axis=(1, 2))
        return self._program(chips, True if cells is None else cells), clipped

    def update(
        self, x: Floats, d: Floats, rate: float, decay: Floats | float | None, where: Bools | None
    ) -> Count:
        """Add an update to the register. Returns how many weights it clipped."""
        x, d = x.astype(np.float64, copy=False), d.astype(np.float64, copy=False)
        slot = self._slot
        return slot.engine.outer(self.register, x, d, rate, decay, slot.mask, self.limits, where)

    def flush(self, every: int, where: Bools | None) -> Written:
        """Count an update, and reprogram the changed cells of each chip that has had `every`."""
        self._pending, due = countdown(self._pending, every, where)
        return False if due is False else self._program(due, False)

    def finish(self) -> Written:
        """Reprogram the changed cells of each chip that has updates waiting."""
        return self.flush(1, np.zeros(np.size(self._pending), bool))

    def expect(self, weights: Floats) -> Written:
        """Widen the scales, for good, to hold the weights that learning is expected to reach.

        Converter ranges are in units of the scale, so they would not fit a narrower one.
        """
        if self._scaling == "array":
            return False
        self._expected_peaks = self._peaks_of(weights)
        self._peaks = np.maximum(self._peaks, self._expected_peaks)
        return self._program(None, False)

    def trim(self, offsets: Floats) -> Written:
        """Take these off the levels, for good, to cancel what stuck cells add."""
        self._offsets = offsets
        return self._program(None, False)

    def scale_for(self, weights: Floats) -> Floats:
        """The scale that these weights would get, if updates led to them."""
        if self._scaling == "array":
            return self.bound
        return self._scale_at(np.maximum(self._peaks, self._peaks_of(weights)))

    def per_cell(self, scale: Floats) -> Floats:
        """A scale as something that broadcasts to (chips, rows, columns)."""
        if self._scaling == "tile":
            return self._grid.to_rows(self._grid.to_columns(scale))
        return scale

    def levels_for(self, weights: Floats) -> Floats:
        """The levels that these weights would get."""
        return self._levels(np.clip(weights, *self.limits), self.scale_for(weights))

    @property
    def limits(self) -> tuple[Floats | float, Floats | float]:
        """The lowest and the highest weight."""
        bound = self._slot.bound or self.bound
        return (-bound if self._signed else 0.0), bound

    def _levels(self, weights: Floats, scale: Floats) -> Floats:
        levels = weights / self.per_cell(scale)
        return levels if self._snap is None else self._snap(levels)

    def _scale_at(self, peaks: Floats) -> Floats:
        return np.where(peaks > 0, np.minimum(peaks, self.bound), self.bound)

    def _peaks_of(self, weights: Floats) -> Floats:
        return self._combine(np.abs(weights), np.maximum)

    def _combine(self, values: Floats, how: np.ufunc) -> Floats:
        """Combine the values that share a scale."""
        if self._scaling == "tile":
            return self._grid.reduce(values, how)
        combined: Floats = how.reduce(values, axis=1, keepdims=True)
        return combined

    def _covered(self, cells: Bools | None) -> Bools | bool:
        """The scales all of whose cells are among `cells`."""
        if cells is None:
            return True
        shape = len(cells), self._slot.rows, self._slot.columns
        return self._combine(np.broadcast_to(cells, shape), np.logical_and)

    def _program(self, chips: Bools | None, forced: Bools | bool) -> Written:
        """Bring the cells of `chips` up to the register. Only `forced` ones are written in vain."""
        weights, peaks, scale = self.register.host, self._peaks, self.bound
        if self._scaling != "array":
            peaks = np.maximum(peaks, self._peaks_of(weights))
            scale = self._scale_at(peaks)
        if self._offsets is None:
            levels = self._levels(weights, scale)
        else:
            full = self.per_cell(scale)
            levels = self._levels(np.clip(weights - self._offsets * full, -full, full), scale)
        if chips is not None:
            pairs = (peaks, self._peaks), (scale, self.scale), (levels, self.levels)
            peaks, scale, levels = (np.where(chips[:, None, None], *pair) for pair in pairs)
        written: Written = None
        if forced is not True:
            changed = levels != self.levels
            changed = changed if forced is False else changed | forced
            count = np.count_nonzero(changed)
            written = None if count == changed.size else changed if count else False
        if written is not False:
            self.log.record(written, self._slot.clock.now_s)
        if written is not False or (scale != self.scale).any():
            self.version += 1
        self._peaks, self.scale, self.levels = peaks, scale, levels
        return written
