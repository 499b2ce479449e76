"""Fold a crossbar: program its cells, age them, strike the stuck ones and compensate drift."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwsim.analog.design import Analog
from hwsim.analog.mapping import Mapping
from hwsim.arrays import Floats
from hwsim.engines.read import convert
from hwsim.substrate import Slot
from hwsim.substrate.fold import Fold
from hwsim.substrate.tiled import COARSE, TiledCore

WEAKEST_PROBE = 1e-4


class Crossbar(TiledCore):
    """Cells that the controller programs."""

    design: Analog

    def __init__(self, design: Analog, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self.cell = design.cell
        self.mapping = Mapping(design.mapping, self.cell.g_min, self.cell.g_max)
        self.signed = design.mapping != "unsigned"
        self._kept_version = -1
        self._kept: dict[str, Any] = {}
        super().__init__(design, slot, weights, bias)

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"cell": (self.mapping.rails, self.slot.rows, self.slot.columns)}

    def read_settings(self) -> dict[str, Any]:
        passes = "bits" if self.design.input_slicing else "one"
        return {"output_noise": self.design.output_noise, "passes": passes}

    @property
    def noisy(self) -> bool:
        return max(self.design.output_noise, self.cell.read_noise) >= COARSE

    def moment(self) -> object:
        return None if self.cell.EARLIEST_S is None else self.slot.clock.now_s

    def nominal(self, levels: Floats, transposed: bool) -> list[Fold]:
        targets = self.mapping.targets(levels)
        variance = self.cell.expected_error(targets) ** 2
        if self.cell.read_noise:
            variance = variance + self.cell.read_variance(targets)
        return [_facing(self.mapping.fold(targets, variance), transposed)]

    def fold(self, transposed: bool) -> list[Fold]:
        if self._kept_version != self.controller.version:
            self._kept_version, self._kept = self.controller.version, {}
        if self._kept.get("moment", ()) != self.moment():
            self._kept["now"], self._kept["gain"] = self._aged()
            self._kept["moment"] = self.moment()
        fold, gain = _facing(self._kept["now"], transposed), self._kept["gain"]
        if gain is not None:
            gain = gain.swapaxes(1, 2) if transposed else gain
            fold = replace(fold, gain=self.grid.facing(transposed).to_columns(gain))
        return [fold]

    def release(self) -> None:
        super().release()
        self._kept = {}

    def _aged(self) -> tuple[Fold, Floats | None]:
        """The forward fold now and, if drift is compensated, each tile's gain."""
        earliest = self.cell.EARLIEST_S or 0.0
        age_s = np.maximum(self.slot.clock.now_s - self.controller.written_s, earliest)
        now = self._at(age_s)
        drifts = self.cell.EARLIEST_S is not None and np.any(age_s > earliest)
        if not (self.design.drift_compensation and drifts):
            return now, None
        if "fresh" not in self._kept:
            self._kept["fresh"] = self._probe(self._at(earliest), earliest)
        return now, self._kept["fresh"] / self._probe(now, age_s)

    def _at(self, age_s: Floats | float) -> Fold:
        dice = self.dice(self.mapping.rails)
        if "state" not in self._kept:
            levels = self.controller.levels.astype(np.float32 if self.cell.stochastic else float)
            self._kept["state"] = self.cell.program(self.mapping.targets(levels), dice)
            self._kept["stuck"] = self.slot.defects.stuck(dice.shape)
        age_s = age_s[:, None] if isinstance(age_s, np.ndarray) else age_s
        conductance = self.cell.conductance(self._kept["state"], age_s, dice)
        if self._kept["stuck"] is not None:
            low, high = self._kept["stuck"]
            conductance = np.where(
                low, self.cell.g_min, np.where(high, self.cell.g_max, conductance)
            )
        variance = self.cell.read_variance(conductance) if self.cell.read_noise else None
        return self.mapping.fold(conductance, variance)

    def _probe(self, fold: Fold, age_s: Floats | float) -> Floats:
        """Each tile's mean |reading| for one-hot inputs, (C, down, across), through its noise.

        A one-hot reading is tiny beside a sum of many rows, so an ADC whose range is not fixed by
        its key is set to the range of one cell.
        """
        readings, adc = fold.matrix, self.design.adc
        if self.design.output_noise or fold.variance is not None:
            variance = self.design.output_noise**2 + (0 if fold.variance is None else fold.variance)
            readings = readings + variance**0.5 * self.dice().normal_at("probe", age_s)
        if adc.present:
            span = adc.range if isinstance(adc.range, float) else fold.peak
            readings = convert(readings, span, adc.levels)
        cells = np.outer(self.grid.heights, self.grid.widths)
        return np.maximum(self.grid.reduce(np.abs(readings), np.add) / cells, WEAKEST_PROBE)


def _facing(fold: Fold, transposed: bool) -> Fold:
    if not transposed:
        return fold
    variance = None if fold.variance is None else fold.variance.swapaxes(1, 2)
    return replace(fold, matrix=fold.matrix.swapaxes(1, 2), variance=variance)
