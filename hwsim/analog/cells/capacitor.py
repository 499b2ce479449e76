"""A voltage on a capacitor: sampling noise, leakage and refresh.

These are circuit laws and not a fit, so no age is beyond them. The constants are assumed.
"""

from collections.abc import Mapping
from math import sqrt
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from hwsim.analog.cells.cell import ROOM_K, Cell, Highest, Kelvin, Spread, die_factor
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate.quantities import Seconds, in_units

BOLTZMANN_J_K = 1.380649e-23
DOUBLING_K = 9.0
"""Junction leakage doubles every 8 to 10 K."""


class Capacitor(Cell):
    """The stored voltage sets the conductance, from `g_min` at 0 to `g_max` at `voltage`."""

    g_max: Highest = 10e-6
    """The highest conductance."""
    capacitance: Annotated[float, in_units("F"), Field(gt=0)] = 1e-12
    """The storage capacitor. Each write samples a noise of `sqrt(kT / C)` onto it."""
    voltage: Annotated[float, in_units("V"), Field(gt=0)] = 1.0
    """The stored voltage at `g_max`."""
    leakage: Annotated[float, in_units("A"), Field(ge=0)] = 1e-12
    """The leakage current at 300 K. The voltage droops at `leakage / capacitance`."""
    time_constant: Annotated[Seconds, Field(gt=0)] | None = None
    """Instead of `leakage`, for two capacitors whose common droop cancels: their difference
    decays exponentially, with this time constant at 300 K."""
    leakage_spread: Spread = 0.0
    """Cell-to-cell spread of the leakage: the standard deviation of its logarithm."""
    drift_spread: Spread = 0.0
    """Die-to-die spread of the leakage: the standard deviation of its logarithm."""
    temperature: Kelvin = ROOM_K
    """The leakage doubles every 9 K."""
    refresh: Annotated[Seconds, Field(ge=1e-9)] | None = None
    """The period at which each cell is restored from a digital copy. Cells take their turns
    evenly through it, so a read finds each at its own point of the sawtooth."""

    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "program": ("capacitance", "voltage"),
        "drift": (
            "leakage",
            "time_constant",
            "leakage_spread",
            "drift_spread",
            "temperature",
            "refresh",
        ),
    }
    OBSERVED: ClassVar[str | None] = None

    @model_validator(mode="after")
    def _one_law(self) -> Self:
        if self.time_constant is not None and "leakage" in self.model_fields_set:
            raise InputError('time_constant replaces leakage: set leakage to "none"')
        return self

    @property
    def refresh_s(self) -> float | None:
        return self.refresh

    def program(self, target: Floats, dice: Selection) -> Floats:
        written: Floats = target + self.expected_error(target) * dice.normal("sampling")
        return written

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        if self.refresh is not None:
            turn = self.refresh * dice.made().uniform("refresh turn")
            age_s = np.minimum(age_s, (age_s + turn) % self.refresh)
        exposure_s = age_s * 2 ** ((self.temperature - ROOM_K) / DOUBLING_K)
        exposure_s = exposure_s * die_factor(self.drift_spread, dice, "drift")
        if self.leakage_spread:
            exposure_s = exposure_s * np.exp(self.leakage_spread * dice.made().normal("leakage"))
        stored = np.maximum(written - self.g_min, 0)
        if self.time_constant is not None:
            lost = stored * -np.expm1(-exposure_s / self.time_constant)
        else:
            droop_v = self.leakage / self.capacitance * exposure_s
            lost = np.minimum(droop_v * self._siemens_per_volt, stored)
        left: Floats = written - lost
        return left

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        return held.clip(0, np.inf)

    def expected_error(self, target: Floats) -> Floats:
        noise_v = sqrt(BOLTZMANN_J_K * self.temperature / self.capacitance)
        return np.full_like(target, noise_v * self._siemens_per_volt)

    @property
    def _siemens_per_volt(self) -> float:
        return (self.g_max - self.g_min) / self.voltage
