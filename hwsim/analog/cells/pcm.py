"""Phase-change memory: programming noise, drift and accumulated 1/f noise.

The statistical model of Nandakumar et al. (ICECS 2019) and Joshi et al. (Nat. Commun. 11, 2473,
2020), fitted on an array of a million devices. The constants are those of aihwkit 1.1.0.
"""

from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import Cell
from hwsim.arrays import Floats
from hwsim.substrate.dice import Dice

FITTED_G_MAX_S = 25e-6
FIRST_READ_S = 20.0
READ_PULSE_S = 250e-9


class PCM(Cell):
    """Phase-change memory. Its per-read noise grows as the square root of the conductance."""

    EARLIEST_S: ClassVar[float | None] = FIRST_READ_S

    @property
    def stochastic(self) -> bool:
        return True

    def program(self, target: Floats, dice: Dice) -> tuple[Floats, Floats]:
        """The conductance after programming, and the drift exponent."""
        programmed = np.maximum(target + self.expected_error(target) * dice.normal("program"), 0)
        return programmed, self.drift_exponent(target, dice.normal("drift"))

    def conductance(
        self, state: tuple[Floats, Floats], age_s: Floats | float, dice: Dice
    ) -> Floats:
        programmed, exponent = state
        log_age = np.log(np.divide(age_s, FIRST_READ_S)).astype(programmed.dtype)
        drifted = programmed * np.exp(-exponent * log_age) if log_age.any() else programmed
        noise = self.flicker(programmed, age_s) * dice.normal_at("flicker", age_s)
        return np.maximum(drifted * (1 + noise), 0)

    def expected_error(self, target: Floats) -> Floats:
        """The standard deviation of programming."""
        u = target / self.g_max
        return (0.26348 + (1.9650 - 1.1731 * u) * u) * (1e-6 * self.g_max / FITTED_G_MAX_S)

    def drift_exponent(self, target: Floats, draw: Floats) -> Floats:
        """Cells near the amorphous state drift fastest, and least predictably."""
        log_u = np.log(np.maximum(target / self.g_max, 1e-7))
        mean = np.clip(-0.0155 * log_u + 0.0244, 0.049, 0.1)
        spread = np.clip(-0.0125 * log_u - 0.0059, 0.008, 0.045)
        return np.abs(mean + spread * draw)

    def flicker(self, programmed: Floats, age_s: Floats | float) -> Floats:
        """The relative 1/f noise that has built up since programming."""
        u = np.maximum(programmed / self.g_max, 1e-7)
        strength = np.minimum(0.0088 * np.exp(-0.65 * np.log(u)), 0.2)
        bandwidth = np.sqrt(np.log((age_s + READ_PULSE_S) / (2 * READ_PULSE_S)))
        return strength * bandwidth.astype(programmed.dtype)

    def read_variance(self, conductance: Floats) -> Floats:
        return (self.read_noise**2 * self.g_max) * conductance
