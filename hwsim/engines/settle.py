"""One-unit-at-a-time settling in NumPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints


class Visits(NamedTuple):
    """The units to visit, and the rule that sets each.

    A unit takes the high level if its sum is above its threshold and the low one if it is below.
    It stays as it is on a tie, and becomes NaN if the sum is.
    """

    order: Ints
    """(steps,). A unit may come more than once."""
    levels: tuple[float, float] = (-1.0, 1.0)
    thresholds: Floats | None = None
    """(1, batch, steps), or else 0. Random ones make the units stochastic."""
    active: Bools | None = None
    """(chips or 1, batch): only these states change."""

    @property
    def share(self) -> Floats | None:
        """The share of its batch that each chip reads."""
        return None if self.active is None else self.active.mean(axis=1)


def compare(
    margin: Floats, tie: Floats | float, tied: Floats | float, levels: tuple[float, float]
) -> Floats:
    """The high level where `margin` is above `tie`, the low one below `-tie`, and NaN at NaN."""
    kept = np.where(np.isnan(margin), np.nan, tied)
    return np.where(margin > tie, levels[1], np.where(margin < -tie, levels[0], kept))


def sweep(
    column: Callable[[Floats, int], Floats], state: Floats, visits: Visits, tie: Floats | float
) -> Floats:
    """The state after the `visits`. `column(state, unit)` gives a unit's sums, (C, batch, 1)."""
    state = np.array(state, np.float64)
    for step, unit in enumerate(visits.order.tolist()):
        margin = column(state, unit)
        if visits.thresholds is not None:
            margin = margin - visits.thresholds[..., step, None]
        old = state[..., unit, None]
        new = compare(margin, tie, old, visits.levels)
        if visits.active is not None:
            new = np.where(visits.active[..., None], new, old)
        if len(new) > len(state):
            state = np.repeat(state, len(new), axis=0)
        state[..., unit, None] = new
    return state


def worthwhile(visits: Visits) -> bool:
    """Whether a launch beats NumPy, which pays for several calls at each step."""
    return len(visits.order) >= 24
