"""The two ways to read light: count its photons, or beat it against a local oscillator."""

from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines.tile import Light
from hwsim.optical.core import Image, OpticalCore, Usual
from hwsim.optical.design import Coherent
from hwsim.substrate import Ranges, Slot
from hwsim.substrate.fold import Fold


class IntensityCore(OpticalCore):
    """Powers add on two rails, which a balanced detector subtracts. Signs take a pass each."""

    def read_settings(self) -> dict[str, Any]:
        return {"passes": "signs", "input_noise": self.design.source_noise}

    def detect(self, image: Image, transposed: bool) -> list[Fold]:
        plus, minus = image.actual[:, 0], image.actual[:, 1]
        if not self.design.lit:
            return [Fold(plus - minus)]
        fan_out = self.grid.facing(transposed).width
        passed = image.planned.sum(axis=(1, 3))
        light = self.counting(passed, image.throughput / fan_out, transposed)
        return [Fold(plus - minus, power=plus + minus, light=light)]

    def counting(self, passed: Floats, throughput: Floats | float, transposed: bool) -> Light:
        """See `light`."""
        grid, drive = self.grid.facing(transposed), self.spans[transposed].mean_drive

        def usual() -> Usual | None:
            if drive is None:
                return None
            starts = np.arange(0, grid.rows, grid.block)
            return Usual(drive, np.add.reduceat(drive * passed, starts, axis=1))

        noise = self.design.thermal_electrons
        return self.light(passed, usual, throughput, transposed, dark_electrons=noise)


class FieldCore(OpticalCore):
    """Fields add, with their signs, on one rail. An image holds their real part."""

    design: Coherent

    def __init__(self, design: Coherent, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self._correlations: dict[bool, Floats] = {}
        super().__init__(design, slot, weights, bias)

    def read_settings(self) -> dict[str, Any]:
        # A field goes as the square root of its power.
        return {"input_noise": self.design.source_noise / 2}

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        for transposed, ranges in ((False, forward), (True, backward)):
            if ranges is not None and self.design.photons_per_mac:
                self._correlations[transposed] = _correlation_root(ranges.rows)
        super().calibrate(forward, backward, expected)

    def detect(self, image: Image, transposed: bool) -> list[Fold]:
        if not self.design.lit:
            return [Fold(image.actual[:, 0])]
        planned = image.planned[:, 0]
        light = self.light(
            (planned * planned).sum(axis=2),
            lambda: self._usual(planned, transposed),
            image.throughput,
            transposed,
            homodyne=True,
            dark_electrons=self.design.thermal_field,
        )
        return [Fold(image.actual[:, 0], light=light)]

    def _usual(self, planned: Floats, transposed: bool) -> Usual | None:
        # Fields interfere, so the light that arrives depends on how the inputs vary together.
        grid, square = self.grid.facing(transposed), self.spans[transposed].mean_square_drive
        if square is None or transposed not in self._correlations:
            return None
        root = self._correlations[transposed] * np.sqrt(square)[:, None]
        blocks = (slice(row, row + grid.block) for row in range(0, grid.rows, grid.block))
        light = [((root[..., rows] @ planned[:, rows]) ** 2).sum(axis=(1, 2)) for rows in blocks]
        return Usual(square, np.stack(light, axis=1))


def _correlation_root(rows: Floats) -> Floats:
    """F, with `F.T @ F` the mean of `x[i] * x[j]` for inputs scaled to a mean square of 1."""
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.linalg.qr(rows / np.where(norms > 0, norms, 1), mode="r"))
