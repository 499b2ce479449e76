"""What `Array` and `FilterBank` share: a core, and the boundary where axes are dropped."""

import warnings
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.substrate import checks
from hwsim.substrate.core import Core
from hwsim.substrate.thresholds import Curve, threshold


class UnmatchedLayerWarning(RuntimeWarning):
    """The hardware has settings for a layer, and no array of that name has been made."""


class Layer:
    """Weights on every chip of a population. `core` is the same thing without the checks."""

    def __init__(self, core: Core, population: bool, unmatched: set[str] | None = None) -> None:
        """`unmatched` is the chips' own set of the layers that are named but not yet made."""
        self.core = core
        self._population = population
        self._chips = len(core.slot.chips)
        self._unmatched = set() if unmatched is None else unmatched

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
        if self._unmatched:
            self._warn_of_unmatched()
        if not self._population:
            return values[(0,) * (values.ndim - axes)]
        return values if len(values) == self._chips else np.repeat(values, self._chips, axis=0)

    def _warn_of_unmatched(self) -> None:
        # It is not an error, since such an array may yet be made.
        names = ", ".join(map(repr, sorted(self._unmatched)))
        self._unmatched.clear()
        message = (
            f"the hardware has settings for {names}, but no array has that name, so they do "
            f"nothing. This array is {self.name!r}: name each one, and make all before reading"
        )
        warnings.warn(message, UnmatchedLayerWarning, stacklevel=4)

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
