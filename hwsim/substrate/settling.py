"""Let a square array's units change one at a time, each after reading its own column."""

from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.settle import Visits
from hwsim.substrate.core import Core

__all__ = ["Settled", "Visits", "settle"]


class Settled(NamedTuple):
    """The end of settling."""

    state: Floats
    """(chips or 1, batch, units)."""
    settled: Bools
    """(chips or 1, batch): whether a whole sweep changed nothing."""
    sweeps: Ints
    """(chips or 1, batch): the sweeps that were made, that last one included."""


def settle(
    core: Core,
    state: Floats,
    seed: int,
    max_sweeps: int,
    levels: tuple[float, float] = (-1.0, 1.0),
    clamped: Bools | None = None,
) -> Settled:
    """Sweep the units that are not `clamped`, in orders drawn from `seed`, until none changes."""
    orders = np.random.default_rng(seed)
    free = np.arange(state.shape[2]) if clamped is None else np.flatnonzero(~clamped)
    active = np.ones(state.shape[:2], bool)
    sweeps = np.zeros(state.shape[:2], np.int64)
    for _ in range(max_sweeps):
        if not active.any():
            break
        new = core.sweep(state, Visits(orders.permutation(free), levels, None, active))
        sweeps = sweeps + active
        active = active & (np.abs(new - state) > 0).any(axis=2)
        state = new
    settled = ~active & np.isfinite(state).all(axis=2)
    return Settled(state, settled, np.broadcast_to(sweeps, settled.shape).copy())
