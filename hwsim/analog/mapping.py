"""Weights as conductances, and column currents as weights."""

from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.substrate.fold import Fold


@dataclass(frozen=True)
class Mapping:
    """Conductances have the shape (C, rails, rows, columns)."""

    name: str
    g_min: float
    g_max: float

    @property
    def rails(self) -> int:
        return 2 if self.name == "differential" else 1

    @property
    def unit(self) -> float:
        """The conductance that stands for a full-scale weight."""
        return (self.g_max - self.g_min) / (2 if self.name == "offset" else 1)

    @property
    def g_zero(self) -> float:
        """The conductance of a zero weight."""
        return self.g_min + (self.unit if self.name == "offset" else 0)

    def targets(self, levels: Floats) -> Floats:
        if self.rails == 1:
            return (self.g_zero + self.unit * levels)[:, None]
        pair = np.stack([np.maximum(levels, 0), np.maximum(-levels, 0)], axis=1)
        return self.g_min + self.unit * pair

    def fold(self, conductance: Floats, variance: Floats | None) -> Fold:
        """What the converters see of these cells, given each one's variance per read."""
        noise = None if variance is None else variance.sum(axis=1) / self.unit**2
        if self.rails == 2:
            return Fold((conductance[:, 0] - conductance[:, 1]) / self.unit, variance=noise)
        offset, peak = self.g_zero / self.unit, self.g_max / self.unit
        return Fold(conductance[:, 0] / self.unit, offset=offset or None, variance=noise, peak=peak)
