"""How devices differ from the design: within a chip, and from die to die."""

from math import hypot, sqrt
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from hwsim.analog.cells.cell import Spread
from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.dice import Dice
from hwsim.substrate.quantities import in_units

SUBTHRESHOLD_SLOPE_V = 1.5 * 0.0259
"""The slope factor times the thermal voltage at 300 K."""


class Mismatch(Description):
    """Errors that are fixed when a chip is made. Gains are log-normal, with a median of 1."""

    cell: Spread = 0.0
    """The standard deviation of the logarithm of each cell's gain."""
    area: Annotated[float, in_units("m^2"), Field(gt=0)] | None = None
    """The gate area of each cell's transistor, such as `"4 um^2"`. It adds a gain error by
    Pelgrom's law: a pair differs by `a_vt / sqrt(area)` in threshold and `a_beta / sqrt(area)` in
    current factor."""
    a_vt: Annotated[float, in_units("V*m"), Field(ge=0)] = 20e-9
    """Pelgrom's constant for the threshold: about 1 mV µm per nanometre of gate oxide."""
    a_beta: Annotated[float, in_units("m"), Field(ge=0)] = 20e-9
    """Pelgrom's constant for the current factor: 2% µm is `"0.02 um"`."""
    overdrive: Annotated[float, in_units("V"), Field(ge=SUBTHRESHOLD_SLOPE_V)] | None = None
    """The gate voltage above threshold, in the linear region. Without it, the transistor is
    below threshold, where 39 mV changes the gain by a factor of e."""
    amplifier_gain: Spread = 0.0
    """The standard deviation of the logarithm of the gain of each line's sense amplifier."""
    amplifier_offset: Spread = 0.0
    """The standard deviation of its offset, in the unit of `output_noise`."""

    @model_validator(mode="after")
    def _pelgrom_needs_an_area(self) -> Self:
        given = sorted(self.model_fields_set & {"a_vt", "a_beta", "overdrive"})
        if given and self.area is None:
            raise InputError(f"{given[0]} needs an area")
        return self

    @property
    def cell_spread(self) -> float:
        """The standard deviation of the logarithm of a cell's gain, from all causes."""
        if self.area is None:
            return self.cell
        pair = hypot(self.a_vt / (self.overdrive or SUBTHRESHOLD_SLOPE_V), self.a_beta)
        return hypot(self.cell, pair / sqrt(2 * self.area))


class DieSpread(Description):
    """Factors that a whole chip shares, each as the standard deviation of its logarithm."""

    g_max: Spread = 0.0
    """The spread of the conductance window, which scales every cell."""
    gain: Spread = 0.0
    """The spread of the sense amplifiers' gain, ahead of the ADC."""


def gains(dice: Dice, effect: str, local: float, die: float) -> Floats | None:
    """Log-normal gains for the dice's sites, with these spreads; None if there is no spread."""
    if not (local or die):
        return None
    exponent: Floats = local * dice.normal(effect) if local else np.zeros((), np.float32)
    if die:
        exponent = exponent + die * dice.die(effect)
    factor: Floats = np.exp(exponent)
    return factor
