"""The physical cells of one array: written, verified, aged, and struck by faults."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from hwsim.analog.cells.cell import Cell
from hwsim.analog.selection import Selection
from hwsim.analog.variation import DieSpread, Mismatch, gains
from hwsim.arrays import Bools, Floats, Ints
from hwsim.substrate import Slot
from hwsim.substrate.description import Description
from hwsim.substrate.programming import Log
from hwsim.substrate.quantities import Number, Whole


class Verify(Description):
    """Write a cell, read it, and write it again until it is close enough.

    Each attempt draws the programming error afresh. From the second on, the controller also aims
    off to cancel the cell's fixed gain error, as far as the window allows.
    """

    tolerance: Annotated[Number, Field(gt=0, le=1)]
    """A cell passes if it reads within this share of `g_max` of its target."""
    attempts: Annotated[Whole, Field(ge=1, le=100)] = 10
    """The most writes of one cell. One that has not passed by then keeps the last."""


class Programmed(NamedTuple):
    """What a write left in some cells."""

    conductance: Floats
    aim: Floats
    dice: Selection
    retries: Ints | int = 0


class Bank:
    """Cells of the shape (chips, planes, rows, columns). All but `frozen` can be made again."""

    def __init__(
        self,
        slot: Slot,
        shape: tuple[int, ...],
        cell: Cell,
        verify: Verify | None,
        mismatch: Mismatch,
        die: DieSpread,
    ) -> None:
        self.slot, self.shape, self.cell, self.verify = slot, shape, cell, verify
        self.earliest_s = cell.evidence.ages_s[0]
        self._spreads = mismatch.cell_spread, die.g_max
        self.frozen: Floats | None = None
        """What the cells that are stuck at their present value hold, and NaN for the others."""

    def dice(self, epochs: Any, cells: Bools | None = None) -> Selection:
        """Dice for the weights `cells`, (C, rows, columns), or for all, on every plane."""
        index = None
        if cells is not None:
            everywhere = np.broadcast_to(cells[:, None], (len(self.slot.chips), *self.shape))
            index = np.flatnonzero(everywhere)
        return Selection(self.slot.keys, self.shape, per_plane(epochs), index)

    def ages(self, log: Log) -> Floats | float:
        """The time since each cell's last write, or the earliest that the model describes."""
        age_s = self.slot.clock.now_s - log.written_s
        if isinstance(age_s, float):
            return max(age_s, self.earliest_s)
        ages: Floats = per_plane(np.maximum(age_s, self.earliest_s))
        return ages

    def program(self, targets: Floats, dice: Selection) -> Programmed:
        """Write the dice's cells, whose `targets` these are."""
        cell, verify = self.cell, self.verify
        written = self._program(targets, dice)
        if verify is None:
            return Programmed(written, targets, dice)
        corrected = targets
        if self._gains is not None:
            corrected = np.clip(targets / dice.pick(self._gains), cell.g_min, cell.g_max)
        failing: Any = True
        retries: Any = 0
        for attempt in range(1, verify.attempts):
            seen = self._strike(written.clip(0, np.inf), dice)
            if cell.read_noise:
                noise = dice.attempt(attempt - 1).normal("verify")
                seen = seen + np.sqrt(cell.read_variance(seen)) * noise
            failing = failing & (np.abs(seen - targets) > verify.tolerance * cell.g_max)
            if not failing.any():
                break
            written = np.where(failing, self._program(corrected, dice.attempt(attempt)), written)
            retries = retries + failing.astype(np.uint32)
        return Programmed(
            written, np.where(retries, corrected, targets), dice.attempt(retries), retries
        )

    def _program(self, targets: Floats, dice: Selection) -> Floats:
        return targets if "program" in self.cell.without else self.cell.program(targets, dice)

    def drifted(self, state: Programmed, age_s: Floats | float) -> Floats:
        """What programmed cells hold at this age."""
        if "drift" in self.cell.without or (isinstance(age_s, float) and age_s <= self.earliest_s):
            return state.conductance
        return self.cell.drift(state.conductance, state.aim, age_s, state.dice)

    def conductances(self, state: Programmed, age_s: Floats | float) -> Floats:
        """What they conduct at this age, with every fixed error and fault."""
        held = self.drifted(state, age_s)
        seen = held
        if "observe" not in self.cell.without:
            seen = self.cell.observe(held, state.conductance, age_s, state.dice)
        return self._strike(seen, state.dice)

    def release(self) -> None:
        self.__dict__.pop("_gains", None)

    def freeze(self, cells: Bools, state: Programmed) -> None:
        """Keep these `cells` for good as they were last written. The first such value stands."""
        new = np.where(cells, state.conductance.clip(0, np.inf), np.nan)
        old = self.frozen
        self.frozen = new if old is None else np.where(np.isnan(old), new, old)

    def _strike(self, conductance: Floats, dice: Selection) -> Floats:
        """Faults and fixed errors of single cells act here, for reads and for verification."""
        defects = self.slot.defects
        if self.frozen is not None:
            frozen = dice.pick(self.frozen)
            conductance = np.where(np.isnan(frozen), conductance, frozen)
        if (stuck := defects.stuck(self.shape)) is not None:
            low, high = (dice.pick(sites) for sites in stuck)
            conductance = np.where(high, self.cell.g_max, conductance)
            conductance = np.where(low, self.cell.g_min, conductance)
        if (broken := defects.struck("open_cell", self.shape)) is not None:
            conductance = np.where(dice.pick(broken), 0, conductance)
        return conductance if self._gains is None else conductance * dice.pick(self._gains)

    @cached_property
    def _gains(self) -> Floats | None:
        return gains(self.dice(0), "cell gain", *self._spreads)


def per_plane(values: Any) -> Any:
    """A number, or an array over (C, rows, columns), as something that every plane shares."""
    return values[:, None] if isinstance(values, np.ndarray) else values
