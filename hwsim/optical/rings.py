"""Banks of microring resonators on one bus (Tait et al., IEEE JSTQE 22, 5900214, 2016).

Wavelengths are in linewidths. Channel k sits at `S k`, and ring j at `S j + u[j]`, where its heater
moves u from 0 to S/2. A ring drops the share `1 / (1 + 4 detuning²)` of each channel. Detunings
have the rings on their first axis, and any number of banks on the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwsim.arrays import Floats

ABSENT = 1e9
"""The detuning of a ring that is not there."""

_MOST_ROUNDS = 200


def passed(detuning: Floats) -> Floats:
    """The share of a channel that one ring lets through."""
    square = detuning * detuning
    share: Floats = square / (square + 0.25)
    return share


@dataclass(frozen=True, eq=False)
class Bank:
    """The plan of a bank of `rings` rings."""

    rings: int
    spacing: float | None
    """S. Without it, no ring affects another's channel."""
    finesse: float | None = None
    """The distance at which each resonance repeats."""

    @property
    def travel(self) -> float:
        """The largest detuning that a heater gives."""
        return ABSENT if self.spacing is None else self.spacing / 2

    @cached_property
    def _gaps(self) -> Floats:
        """(ring, channel): from a cold ring's nearest resonance to each other channel."""
        assert self.spacing is not None
        gaps = self.spacing * (np.arange(self.rings) - np.arange(self.rings)[:, None])
        if self.finesse is not None:
            gaps = gaps - self.finesse * np.rint((gaps - self.travel / 2) / self.finesse)
        return np.where(np.eye(self.rings), -ABSENT, gaps)

    def others(self, detuning: Floats) -> Floats | float:
        """The share of each channel that passes all the rings but its own."""
        if self.spacing is None:
            return 1.0
        gaps = self._gaps.reshape(*self._gaps.shape, *[1] * (detuning.ndim - 1))
        through = np.ones_like(detuning)
        for gap, ring in zip(gaps.astype(detuning.dtype), detuning, strict=True):
            through *= passed(gap - ring)
        return through

    def through(self, detuning: Floats) -> Floats:
        """The share of each channel that reaches the through port."""
        return passed(detuning) * self.others(detuning)

    @cached_property
    def clearest(self) -> float:
        """The most that every channel can pass, however the other rings are set."""
        if self.spacing is None:
            return 1.0
        nearest = np.minimum(np.abs(self._gaps), np.abs(self._gaps - self.travel))
        return float(passed(nearest).prod(axis=0).min() * passed(np.array(self.travel)))

    def alone(self, through: Floats) -> Floats:
        """The detuning at which a lone ring passes this share."""
        share = through.clip(0, 1 - np.finfo(through.dtype).eps)
        detuning: Floats = np.minimum(np.sqrt(share / (1 - share)) / 2, self.travel)
        return detuning

    def calibrated(self, through: Floats, missing: Floats, tolerance: float) -> Floats:
        """The detunings at which the rings together pass these shares.

        `missing` is `ABSENT` where there is no ring, and 0 elsewhere.
        """
        detuning = self.alone(through)
        moving = np.ones(detuning.shape[1:], bool)
        for _ in range(_MOST_ROUNDS if self.spacing else 0):
            better = self.alone(through / self.others(detuning + missing))
            change = np.abs(better - detuning).max(axis=0)
            # Each bank stops by itself, so that it is the same whichever others are solved with it.
            detuning = np.where(moving, better, detuning)
            moving &= change > tolerance
            if not moving.any():
                break
        return detuning
