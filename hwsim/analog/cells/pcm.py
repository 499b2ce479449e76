"""Phase-change memory: programming noise, drift and accumulated 1/f noise.

The statistical model of Nandakumar et al. (ICECS 2019) and Joshi et al. (Nat. Commun. 11, 2473,
2020), fitted on an array of a million devices. The constants are those of aihwkit 1.1.0.

Populations spend most of their time here, so the arithmetic works in place.
"""

from math import isclose, log
from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import Cell, Evidence, Spread, die_factor, like
from hwsim.arrays import Floats
from hwsim.substrate.dice import Dice

FITTED_G_MAX_S = 25e-6
FIRST_READ_S = 20.0
LAST_READ_S = 1e5
READ_PULSE_S = 250e-9


class PCM(Cell):
    """Phase-change memory. Its per-read noise grows as the square root of the conductance."""

    drift_spread: Spread = 0.0
    """Die-to-die spread of the drift exponent: the standard deviation of its logarithm."""

    NOISY: ClassVar[bool] = True

    @property
    def evidence(self) -> Evidence:
        stretched = not isclose(self.g_max, FITTED_G_MAX_S)
        return Evidence((FIRST_READ_S, LAST_READ_S), (0.0, FITTED_G_MAX_S), stretched)

    def program(self, target: Floats, dice: Dice) -> Floats:
        written = self.expected_error(target) * dice.normal("program")
        written += target
        return written.clip(0, np.inf, out=written)

    def drift(self, written: Floats, target: Floats, age_s: Floats | float, dice: Dice) -> Floats:
        """`g(t) = g(t0) (t / t0)^-nu`."""
        kept = self.drift_exponent(target, dice)
        kept *= like(np.log(FIRST_READ_S / age_s), written)
        np.exp(kept, out=kept)
        kept *= written
        return kept

    def observe(self, held: Floats, written: Floats, age_s: Floats | float, dice: Dice) -> Floats:
        seen = self.flicker(written, age_s) * dice.normal_at("flicker", age_s)
        seen += 1
        seen *= held
        return seen.clip(0, np.inf, out=seen)

    def expected_error(self, target: Floats) -> Floats:
        """The standard deviation of programming: `0.26348 + 1.9650 u - 1.1731 u²` µS."""
        unit = 1e-6 * self.g_max / FITTED_G_MAX_S
        error = target * (-1.1731 * unit / self.g_max**2)
        error += 1.9650 * unit / self.g_max
        error *= target
        error += 0.26348 * unit
        return error

    def drift_exponent(self, target: Floats, dice: Dice) -> Floats:
        """Cells near the amorphous state drift fastest, and least predictably."""
        log_u = np.log(np.clip(target / self.g_max, 1e-7, np.inf))
        exponent: Floats = np.clip(-0.0125 * log_u - 0.0059, 0.008, 0.045) * dice.normal("drift")
        exponent += np.clip(-0.0155 * log_u + 0.0244, 0.049, 0.1)
        if self.drift_spread:
            exponent *= die_factor(self.drift_spread, dice, "drift")
        return np.abs(exponent, out=exponent)

    def flicker(self, written: Floats, age_s: Floats | float) -> Floats:
        """The relative 1/f noise that has built up: `min(0.0088 / u^0.65, 0.2)` per bandwidth."""
        strength = written.clip(self.g_max * (0.0088 / 0.2) ** (1 / 0.65), np.inf)
        np.log(strength, out=strength)
        strength *= -0.65
        strength += log(0.0088 * self.g_max**0.65)
        np.exp(strength, out=strength)
        bandwidth = np.sqrt(np.log((age_s + READ_PULSE_S) / (2 * READ_PULSE_S)))
        return strength * like(bandwidth, written)

    def read_variance(self, conductance: Floats) -> Floats:
        return (self.read_noise**2 * self.g_max) * conductance
