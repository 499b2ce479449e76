"""Charge on a floating gate: slow, thermally activated loss.

The constants are assumed. They make a full-scale weight lose 1/16 of its value in ten years at
300 K, to match the four bits of long-term precision that are quoted for Intel's ETANN.
"""

from collections.abc import Mapping
from math import exp
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hwsim.analog.cells.cell import (
    DAY_S,
    ROOM_K,
    Cell,
    Evidence,
    Highest,
    Kelvin,
    Spread,
    die_factor,
    like,
)
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.quantities import Number, in_units

BOLTZMANN_EV_K = 8.617e-5
ONSET_S = 3600.0
QUOTED_LIFE_S = 10 * 365.25 * DAY_S


class FloatingGate(Cell):
    """`g(t) = g(0) (1 - loss ln(1 + a t / 1 h))` above `g_min`, where `a` is Arrhenius's factor."""

    g_max: Highest = 10e-6
    """The highest conductance."""
    tolerance: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """A write lands anywhere within this share of the window of its target. Erasing is exact."""
    loss: Annotated[Number, Field(ge=0, le=1)] = 0.0055
    """The share of the charge that is lost while the age grows by a factor of e."""
    loss_spread: Spread = 0.0
    """Cell-to-cell spread of `loss`: the standard deviation of its logarithm."""
    drift_spread: Spread = 0.0
    """Die-to-die spread of `loss`: the standard deviation of its logarithm."""
    activation_energy: Annotated[float, in_units("eV"), Field(ge=0, le=5)] = 1.1
    """How steeply the loss speeds up with `temperature`. A plain number is in electronvolts."""
    temperature: Kelvin = ROOM_K
    """The temperature at which the chip is kept, such as `"85 degC"`."""
    read_temperature: Kelvin = ROOM_K
    """The temperature at which it is read. It is programmed at 300 K."""
    subthreshold: bool = Field(False, strict=True)
    """Below threshold, `read_temperature` turns `g / g_max` into its power of `300 K / T`. Above
    it, every conductance follows the mobility, as `T^-1.5`."""

    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "drift": ("loss", "loss_spread", "drift_spread", "activation_energy", "temperature")
    }
    OBSERVED: ClassVar[str | None] = None

    def effects(self) -> dict[str, Effect]:
        return super().effects() | {
            "programming error": reset("cell.tolerance"),
            "read temperature": reset("cell.read_temperature", tuning=("cell.subthreshold",)),
        }

    @property
    def acceleration(self) -> float:
        """How much faster charge is lost than at 300 K."""
        return exp(self.activation_energy / BOLTZMANN_EV_K * (1 / ROOM_K - 1 / self.temperature))

    @property
    def evidence(self) -> Evidence:
        """Nothing was measured for this model. It is trusted as far as its one anchor."""
        return Evidence((0.0, QUOTED_LIFE_S / max(self.acceleration, 1e-30)))

    def program(self, target: Floats, dice: Selection) -> Floats:
        if not self.tolerance:
            return target
        miss = self.tolerance * (self.g_max - self.g_min) * (2 * dice.uniform("program") - 1)
        written: Floats = np.maximum(target + miss * (target > self.g_min), self.g_min)
        return written

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        lost: Floats | float = self.loss * np.log1p(self.acceleration * age_s / ONSET_S)
        lost = lost * die_factor(self.drift_spread, dice, "drift")
        if self.loss_spread:
            lost = lost * np.exp(self.loss_spread * dice.made().normal("loss"))
        left: Floats = written - (written - self.g_min) * like(np.minimum(lost, 1), written)
        return left

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        ratio = ROOM_K / self.read_temperature
        seen: Floats = (
            self.g_max * (held / self.g_max) ** ratio if self.subthreshold else held * ratio**1.5
        )
        return seen

    def expected_error(self, target: Floats) -> Floats:
        deviation: float = self.tolerance * (self.g_max - self.g_min) / 3**0.5
        return deviation * (target > self.g_min)
