"""The incoherent free-space multiplier.

Each source lights one line of a mask, and each detector gathers the light of one line across it
(Goodman, Dias and Woody, Opt. Lett. 2, 1, 1978). Powers add, so a signed weight takes two rails of
pixels, read by a balanced pair of detectors, and signed inputs take two passes.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hwsim.arrays import Floats
from hwsim.engines.read import TINY
from hwsim.engines.tile import Light
from hwsim.substrate import Core, Slot
from hwsim.substrate.fold import Fold
from hwsim.substrate.physical import Physical
from hwsim.substrate.quantities import Number, Whole
from hwsim.substrate.tiled import COARSE, TiledCore


class FreeSpace(Physical):
    """Sources, a mask of grey pixels, and detectors."""

    photons_per_mac: Annotated[Number, Field(gt=0, le=1e15)] | None = None
    """Photons detected on all rails per multiply-accumulate: averaged over the calibration data,
    or for each vector until the array is calibrated. Without it there is no shot noise."""
    contrast: Annotated[Number, Field(gt=1)] | None = None
    """A clear pixel's transmittance over a dark one's."""
    levels: Annotated[Whole, Field(ge=2)] | None = None
    """The grey levels of a pixel."""
    crosstalk: Annotated[Number, Field(ge=0, lt=0.5)] = 0.0
    """The share of a line's light that falls on each neighbouring line, on both sides of the mask."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {"stuck_low": "pixel", "stuck_high": "pixel"}

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        return Mask(self, slot, weights, bias)


class Mask(TiledCore):
    """Two rails of pixels, (C, 2, rows, columns). A backward read shines through the other way."""

    design: FreeSpace

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"pixel": (2, self.slot.rows, self.slot.columns)}

    def read_settings(self) -> dict[str, Any]:
        return {"passes": "signs"}

    @property
    def noisy(self) -> bool:
        photons = self.design.photons_per_mac
        return photons is not None and photons <= COARSE**-2

    def nominal(self, levels: Floats, transposed: bool) -> list[Fold]:
        rails = self._image(self._greys(levels), transposed)
        return [self._detect(rails, rails, transposed)]

    def fold(self, transposed: bool) -> list[Fold]:
        greys = self._greys(self.controller.levels)
        rails = planned = self._image(greys, transposed)
        if (stuck := self.slot.defects.stuck(greys.shape[1:])) is not None:
            rails = self._image(np.where(stuck[0], 0, np.where(stuck[1], 1, greys)), transposed)
        return [self._detect(rails, planned, transposed)]

    def _greys(self, levels: Floats) -> Floats:
        greys = np.stack([np.maximum(levels, 0), np.maximum(-levels, 0)], axis=1)
        steps = self.design.levels and self.design.levels - 1
        return np.rint(greys * steps) / steps if steps else greys

    def _image(self, greys: Floats, transposed: bool) -> Floats:
        """The light from each source on each detector, where a full-scale weight adds 1."""
        # Dividing the transmittance by 1 - 1/C is the gain that calibration restores.
        rails = greys + 1 / (self.design.contrast - 1) if self.design.contrast else greys
        if self.design.crosstalk:
            rails = _blur(rails.swapaxes(2, 3), self.design.crosstalk, self.grid.block)
            rails = _blur(rails.swapaxes(2, 3), self.design.crosstalk, self.grid.width)
        return rails.swapaxes(2, 3) if transposed else rails

    def _detect(self, rails: Floats, planned: Floats, transposed: bool) -> Fold:
        matrix = rails[:, 0] - rails[:, 1]
        if self.design.photons_per_mac is None:
            return Fold(matrix)
        grid, drive = self.grid.facing(transposed), self.spans[transposed].mean_drive
        macs = np.repeat(grid.heights, grid.heights) * grid.columns
        share = planned.sum(axis=(1, 3)) / (self.design.photons_per_mac * macs)
        if drive is None:
            return Fold(matrix, power=rails.sum(axis=1), light=Light(None, share))
        blocks = np.arange(0, grid.rows, grid.block)
        usual, full = (np.add.reduceat(cost, blocks, axis=1) for cost in (drive * share, share))
        exposure = 1 / np.where(usual > 0, usual, np.maximum(full, TINY))
        return Fold(matrix, power=rails.sum(axis=1), light=Light(exposure, None))


def _blur(light: Floats, share: float, period: int) -> Floats:
    """Spill `share` to each neighbour along the last axis. Light past a tile's edge is lost."""
    joined = share * (np.arange(1, light.shape[-1]) % period != 0)
    blurred = (1 - 2 * share) * light
    blurred[..., 1:] += joined * light[..., :-1]
    blurred[..., :-1] += joined * light[..., 1:]
    return blurred
