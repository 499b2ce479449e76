"""The competitive layer of the quantizers, the map and counterpropagation.

    recall    J = argmin ‖x − w_j‖² = argmax (x·w_j − ½‖w_j‖²)
    encode    w_j += g_j (x − w_j), where each paradigm has its own rule for the gains g

The array `prototypes` holds the columns `w_j`, which start as training rows. The periphery holds
each `‖w_j‖²`, and every step brings them up to date from the sums that it has read.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from hwsim.arrays import Floats, Ints
from hwsim.network.estimators import Tabular
from hwsim.network.parameters import Positive, Size
from hwsim.substrate.periphery import winner
from hwsim.substrate.runs import Pull, compete

STEPS_PER_UNIT = 400
Rate = Annotated[Positive, Field(le=1)]
"""The share of the way to its input that a weight moves in one step."""


class Kohonen(Tabular):
    """Units that compete to be nearest to the input."""

    steps: Size | None = None
    """How many rows `fit` presents, in shuffled passes. By default 400 for each unit, or one pass
    if that is more."""

    HEADROOM = 1.1  # prototypes stay among the inputs

    def prototypes(self) -> Floats:
        """What each unit stands for, as the array holds it now: (units, features)."""
        return self._answer(lambda net: net.cores_["prototypes"].read().swapaxes(1, 2))

    def _pick(self, rows: Ints, count: int) -> Ints:
        """`count` of these rows, with no repeats unless there are too few."""
        return np.resize(self.rng_.permutation(rows), count)

    def _lay(self, start: Floats) -> None:
        """Make the array from its first prototypes, (units, features)."""
        self._array("prototypes", start.T)
        self.squares_: Floats = np.square(start, dtype=np.float64).sum(axis=1)[None, None]
        self._programmed()

    def _programmed(self) -> None:
        self.squares_ = self.cores_["prototypes"].hold(self.squares_)

    def _length(self, rows: int) -> int:
        return self.steps or max(rows, STEPS_PER_UNIT * self.cores_["prototypes"].slot.columns)

    def _shuffled(self, rows: int, steps: int) -> Ints:
        passes = np.tile(np.arange(rows), (-(-steps // rows), 1))
        return self.rng_.permuted(passes, axis=1).ravel()[:steps]

    def _compete(self, x: Floats, order: Ints, pull: Pull) -> None:
        self.squares_ = compete(self.cores_["prototypes"], x, order, self.squares_, pull)

    def _winner_alone(self, rates: Floats) -> Pull:
        """The winner moves by that step's rate, and no other unit moves."""
        units = np.arange(self.cores_["prototypes"].slot.columns)
        return lambda t, won: (units == won[..., None]) * rates[t]

    def _nearest(self, x: Floats, squares: Floats | None = None) -> Ints:
        core = self.cores_["prototypes"]
        halves = (self.squares_ if squares is None else squares) / 2
        return winner(core, core.forward(x) - halves, inputs=x)


def falling(rate: float, steps: int) -> Floats:
    """A rate for each step, in a straight line down to zero."""
    return np.linspace(rate, 0, steps, endpoint=False)
