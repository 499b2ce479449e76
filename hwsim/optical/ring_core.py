"""Fold microring weight banks: tune the rings, disturb them, and find what each port gets."""

from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.cost import Part, Settings
from hwsim.engines import random
from hwsim.errors import InputError
from hwsim.optical.core import Image
from hwsim.optical.detection import IntensityCore
from hwsim.optical.lines import neighbours, same_tile
from hwsim.optical.microring import Microring
from hwsim.optical.parts import of_rings
from hwsim.optical.rings import ABSENT, Bank
from hwsim.substrate import Slot
from hwsim.substrate.grid import Grid

USUAL_RANGE = 0.8
"""Beyond this, a weight takes much more heating, and warms its neighbours more."""

LONE_TRAVEL = 4.0
"""Where a stuck ring may lie if the design has no spacing."""


class RingCore(IntensityCore):
    """The rails are the drop port and the through port. Together they carry all the light."""

    design: Microring

    def __init__(self, design: Microring, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        rings = Grid.of(slot.rows, slot.columns, design.tile).block
        self.bank = Bank(rings, design.spacing, design.finesse)
        self.drop = 10 ** (-design.drop_loss_db / 10)
        reach = min(self.drop, (1 + self.drop) * self.bank.clearest - self.drop)
        self.range = design.weight_range or min(USUAL_RANGE, reach)
        if self.range > reach:
            raise InputError(
                f"weight_range: {self.range:g} is out of reach. With this spacing and drop loss, "
                f"the {rings} rings of {slot.name!r} reach only {reach:.3f}"
            )
        self._drawn: tuple[float, Floats] | None = None
        super().__init__(design, slot, weights, bias)

    def parts(self, settings: Settings) -> list[Part]:
        return of_rings(self, settings)

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"ring": (self.slot.rows, self.slot.columns), **self.port_sites(2)}

    def moment(self) -> object:
        warming = self.design.temperature
        return self.slot.clock.now_s if warming.noise or warming.drift else None

    def expected_image(self, levels: Floats) -> Image:
        planned = self._rails(self._wanted(levels))
        return Image(planned, planned, self.range)

    def image(self) -> Image:
        design, grid = self.design, self.grid
        wanted = self._wanted(self.controller.levels)
        detuning = self._tuned(wanted)
        if design.thermal_crosstalk:
            warmth = neighbours(detuning.swapaxes(1, 2), same_tile(grid.rows, grid.block))
            detuning = detuning + design.thermal_crosstalk * warmth.swapaxes(1, 2)
        shape = grid.rows, grid.columns
        if design.resonance_error:
            detuning = detuning + self.mismatch("resonance", design.resonance_error, shape)
        travel = self.bank.travel if design.spacing else LONE_TRAVEL
        stuck = self.stuck_values("stuck_ring", shape, low=travel, high=0.0, span=travel)
        if stuck is not None:
            detuning = np.where(np.isnan(stuck), detuning, stuck)
        detuning = detuning + self._kelvins() * design.temperature.shift / design.linewidth
        detuning = detuning.astype(wanted.dtype, copy=False)
        through = self._cells(self.bank.through(self._banks(detuning, ABSENT)))
        return Image(self.live_ports(self._rails(through)), self._rails(wanted), self.range)

    def _wanted(self, levels: Floats) -> Floats:
        """The share of each channel that should reach the through port."""
        coarse = (self.design.heater_bits or 99) <= 14
        through = (self.drop - self.range * levels) / (1 + self.drop)
        return through.astype(np.float32 if coarse else np.float64, copy=False)

    def _rails(self, through: Floats) -> Floats:
        rails: Floats = np.stack([self.drop * (1 - through), through], axis=1) / self.range
        return rails

    def _tuned(self, wanted: Floats) -> Floats:
        bits = self.design.heater_bits
        step = self.bank.travel / (2**bits - 1) if bits else 0.0
        if self.design.crosstalk_correction:
            missing = self._banks(np.zeros((1, self.grid.rows, 1), wanted.dtype), ABSENT)
            tolerance = max(step / 4, 1e-13)
            detuning = self._cells(self.bank.calibrated(self._banks(wanted, 0), missing, tolerance))
        else:
            detuning = self.bank.alone(wanted)
        return np.rint(detuning / step) * step if step else detuning

    def _kelvins(self) -> Any:
        warming, now = self.design.temperature, self.slot.clock.now_s
        kelvins = warming.offset + warming.drift * (now - self.controller.written_s)
        if warming.noise:
            if self._drawn is None or self._drawn[0] != now:
                keys = self.slot.keys.of("temperature", whole_die=True)
                self._drawn = now, random.normal(keys, np.array([[now]]).view(np.uint64), 1)
            kelvins = kelvins + warming.noise * self._drawn[1][..., None]
        return kelvins

    def _banks(self, cells: Floats, fill: float) -> Floats:
        """(C, rows, columns) as (rings, C, down, columns), with `fill` where there is no ring."""
        chips, rows, columns = cells.shape
        padded = np.full((chips, self.grid.shape[0] * self.grid.block, columns), fill, cells.dtype)
        padded[:, :rows] = cells
        return padded.reshape(chips, -1, self.grid.block, columns).transpose(2, 0, 1, 3).copy()

    def _cells(self, banks: Floats) -> Floats:
        _, chips, _, columns = banks.shape
        return banks.transpose(1, 2, 0, 3).reshape(chips, -1, columns)[:, : self.grid.rows]
