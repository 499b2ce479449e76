"""Let a square array's units change one at a time, each after reading its own column."""

from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.substrate.core import Core
from hwsim.substrate.periphery import compare


class Settled(NamedTuple):
    """The end of settling."""

    state: Floats
    """(chips or 1, batch, units)."""
    settled: Bools
    """(chips or 1, batch): whether a whole sweep changed nothing."""
    sweeps: Ints
    """(chips or 1, batch): the sweeps that were made, that last one included."""


def sweep(
    core: Core,
    state: Floats,
    order: Ints,
    levels: tuple[float, float] = (-1.0, 1.0),
    thresholds: Floats | None = None,
    active: Bools | None = None,
) -> Floats:
    """Visit the units in `order`, and return the new state.

    A unit takes the high level if its sum is above its threshold and the low one if it is below.
    It stays as it is on a tie, and becomes NaN if the sum is. `thresholds` are 0, or else
    (chips or 1, batch, steps): random ones make the units stochastic. Only the `active` states,
    (chips or 1, batch), change.
    """
    state = np.array(state, np.float64)
    share = None if active is None else active.mean(axis=1)
    tie = core.tie
    for step, unit in enumerate(order.tolist()):
        margin = core.column(state, unit, share)
        if thresholds is not None:
            margin = margin - thresholds[..., step, None]
        old = state[..., unit, None]
        new = compare(margin, tie, old, levels)
        if active is not None:
            new = np.where(active[..., None], new, old)
        if len(new) > len(state):
            state = np.repeat(state, len(new), axis=0)
        state[..., unit, None] = new
    return state


def settle(
    core: Core,
    state: Floats,
    seed: int,
    max_sweeps: int,
    levels: tuple[float, float] = (-1.0, 1.0),
    clamped: Bools | None = None,
) -> Settled:
    """Sweep the units that are not `clamped`, in orders drawn from `seed`, until nothing changes."""
    orders = np.random.default_rng(seed)
    free = np.arange(state.shape[2]) if clamped is None else np.flatnonzero(~clamped)
    active = np.ones(state.shape[:2], bool)
    sweeps = np.zeros(state.shape[:2], np.int64)
    for _ in range(max_sweeps):
        if not active.any():
            break
        new = sweep(core, state, orders.permutation(free), levels, None, active)
        sweeps = sweeps + active
        active = active & (np.abs(new - state) > 0).any(axis=2)
        state = new
    settled = ~active & np.isfinite(state).all(axis=2)
    return Settled(state, settled, np.broadcast_to(sweeps, settled.shape).copy())
