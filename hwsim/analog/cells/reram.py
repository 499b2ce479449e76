"""Resistive RAM: the NeuRRAM chip (Wan et al., Nature 608, 504, 2022), as aihwkit fits it."""

from math import isclose

import numpy as np

from hwsim.analog.cells.cell import DAY_S, Evidence, Highest, like
from hwsim.analog.cells.relaxing import Relaxing
from hwsim.arrays import Floats

FITTED_G_MAX_S = 40e-6
AGES_S = (1.0, DAY_S, 2 * DAY_S)
ERROR_US = np.array(
    [
        [0.348, 16.030, -43.853, 45.393, -16.815],
        [0.701, 22.086, -50.773, 47.095, -16.458],
        [0.782, 20.274, -43.507, 37.062, -11.934],
    ]
)
"""For each age, the coefficients of the total error in `target / g_max`, lowest power first."""


class ReRAM(Relaxing):
    """Hafnium oxide ReRAM. Its spread is interpolated in log time, and held after two days."""

    g_max: Highest = FITTED_G_MAX_S
    """The highest conductance."""

    @property
    def evidence(self) -> Evidence:
        stretched = not isclose(self.g_max, FITTED_G_MAX_S)
        return Evidence((AGES_S[0], AGES_S[-1]), (0.0, FITTED_G_MAX_S), stretched)

    def total_error(self, target: Floats, age_s: Floats | float) -> Floats:
        u = np.clip(target / self.g_max, 0, 1)
        error = np.zeros_like(u)
        for coefficients in ERROR_US.T[::-1]:
            error = error * u + like(np.interp(np.log(age_s), np.log(AGES_S), coefficients), u)
        siemens: Floats = error * (1e-6 * self.g_max / FITTED_G_MAX_S)
        return siemens
