"""What `Array` and `FilterBank` share: a core, and the boundary where axes are dropped."""

from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.substrate import checks
from hwsim.substrate.core import Core
from hwsim.substrate.thresholds import Curve, threshold


class Layer:
    """Weights on every chip of a population. `core` is the same thing without the checks."""

    def __init__(self, core: Core, population: bool) -> None:
        self.core = core
        self._population = population
        self._chips = len(core.slot.chips)

    @property
    def name(self) -> str:
        return self.core.slot.name

    @property
    def bias(self) -> Floats | None:
        """The bias as the chips hold it."""
        bias = self.core.read_bias()
        return None if bias is None else self._result(bias.copy(), 1)

    def sites(self) -> dict[str, tuple[int, ...]]:
        """The places where faults can strike one chip: each name, with its shape."""
        return self.core.sites()

    def events(self) -> dict[str, Any]:
        """Counts of what has happened so far: one number each, or one for each chip."""
        return {name: self._result(counts, 0) for name, counts in self.core.tally().items()}

    def _result(self, values: Any, axes: int) -> Any:
        """`values`, with a chip axis of 1 or chips, as the caller should see them."""
        if not self._population:
            return values[(0,) * (values.ndim - axes)]
        return values if len(values) == self._chips else np.repeat(values, self._chips, axis=0)

    def _activate(self, activation: str | Curve | None, u: Floats) -> Floats:
        if activation is None:
            return u
        return self.core.activate(activation if callable(activation) else threshold(activation), u)

    def _where(self, where: Any) -> Bools | None:
        if where is None:
            return None
        return checks.flags(np.atleast_1d(where), "where", (self._chips,))

    def __repr__(self) -> str:
        slot = self.core.slot
        return f"<{type(self).__name__} {slot.name!r}: {slot.rows} x {slot.columns} weights>"
