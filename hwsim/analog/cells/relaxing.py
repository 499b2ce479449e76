"""Cells whose spread widens with time, around a mean that stays put."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import Cell
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats


class Relaxing(Cell):
    """A Gaussian error whose total size is known at each age.

    Measurements give only that total. Here a cell keeps its programming error, and relaxes in one
    direction of its own that is independent of it, so verifying a write cannot undo relaxation.
    """

    OBSERVED: ClassVar[str | None] = None
    NOISY: ClassVar[bool] = True

    @abstractmethod
    def total_error(self, target: Floats, age_s: Floats | float) -> Floats:
        """The standard deviation of the conductance at this age, before the clamp at zero."""

    def expected_error(self, target: Floats) -> Floats:
        return self.total_error(target, self.evidence.ages_s[0])

    def program(self, target: Floats, dice: Selection) -> Floats:
        written: Floats = target + self.expected_error(target) * dice.normal("program")
        return written

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        added = self.total_error(target, age_s) ** 2 - self.expected_error(target) ** 2
        relaxed: Floats = written + np.sqrt(added.clip(0, np.inf)) * dice.normal("relaxation")
        return relaxed

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        return held.clip(0, np.inf)
