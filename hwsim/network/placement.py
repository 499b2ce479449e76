"""What it takes to put a network's arrays on chips: weights, scales and signal ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.network.storage import storable
from hwsim.substrate import Core, Ranges, Substrate
from hwsim.substrate.core import full_scale

BYTES_PER_WEIGHT = 96
"""About the most that one chip spends on a weight: its devices, their state and their folds."""

storable(Ranges)


@storable
@dataclass(frozen=True, eq=False)
class Scales:
    """How an array is set up, apart from its weights."""

    bound: float | None = None
    forward: Ranges | None = None
    backward: Ranges | None = None
    expected: Floats | None = None
    """The weights that an array which is going to learn should reach."""

    def anonymous(self, weights: Floats) -> Scales:
        """The same scales without the rows that they were measured on."""
        if self.expected is not None:
            weights = self.expected
        return replace(
            self,
            forward=self.forward and self.forward.anonymous(weights),
            backward=self.backward and self.backward.anonymous(weights.swapaxes(1, 2)),
        )


@storable
@dataclass(frozen=True, eq=False)
class Plan:
    """One array, ready to be programmed."""

    weights: Floats
    bias: Floats | None
    mask: Bools | None
    scales: Scales
    delays: int = 1

    def program(self, chips: Substrate, name: str) -> Core:
        scales = self.scales
        if self.delays == 1:
            core = chips.array(self.weights, scales.bound, self.bias, self.mask, name).core
        else:
            shape = self.delays, -1, self.weights.shape[-1]
            taps = self.weights.reshape(*self.weights.shape[:-2], *shape)
            mask = None if self.mask is None else self.mask.reshape(shape)
            core = chips.fir(taps, scales.bound, self.bias, mask, name).core
        if scales.forward or scales.backward:
            core.calibrate(scales.forward, scales.backward, scales.expected)
        return core

    def with_headroom(self, headroom: float) -> Plan:
        """The plan for weights that will go on learning, up to `headroom` times their peak."""
        bound = self.scales.bound or headroom * float(full_scale(self.weights).max())
        return replace(self, scales=replace(self.scales, bound=bound, expected=self.weights))


def blocks(chips: range, plans: Mapping[str, Plan], memory_bytes: float) -> list[range]:
    """`chips`, cut into runs that each fit in memory."""
    weights = sum(plan.weights[0].size for plan in plans.values())
    step = max(1, int(memory_bytes // (BYTES_PER_WEIGHT * max(weights, 1))))
    return [chips[begin : begin + step] for begin in range(0, len(chips), step)]


def finite(plans: Mapping[str, Plan]) -> bool:
    """Whether every weight and bias is finite."""
    held = (values for plan in plans.values() for values in (plan.weights, plan.bias))
    return all(values is None or np.isfinite(values).all() for values in held)


def join(parts: list[tuple[Any, int]], population: bool) -> Any:
    """What each block answered, with its number of chips, as the answer of the whole."""
    first = parts[0][0]
    if isinstance(first, dict):
        # A block in which something never happened has no count of it.
        keys = dict.fromkeys(key for part, _ in parts for key in part)
        none = np.zeros(1, np.int64)
        return {k: join([(part.get(k, none), n) for part, n in parts], population) for k in keys}
    if isinstance(first, tuple):
        each = (join([(part[i], n) for part, n in parts], population) for i in range(len(first)))
        return getattr(first, "_make", tuple)(each)
    if not population:
        return first[0]
    return np.concatenate([np.broadcast_to(part, (n, *part.shape[1:])) for part, n in parts])
