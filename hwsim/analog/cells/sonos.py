"""40 nm SONOS charge-trap memory (Agrawal et al., IEDM 2022), as CrossSim fits it.

The fits are to cell currents at 0.1 V, so 100 nA is 1 µS. The measured shift of the mean with time
is left out.
"""

from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import DAY_S, Evidence, Highest, Lowest, Spread, like
from hwsim.analog.cells.relaxing import Relaxing
from hwsim.arrays import Floats

S_PER_NA = 1e-8
DAYS = np.arange(6)
PLATEAU_NA = np.array([19.89, 25.59, 28.73, 31.04, 33.76, 34.58])
KNEE_NA = np.array([176.3, 186.9, 193.6, 198.9, 204.8, 207.3])
READ_KNEE_NA = 215.4
HIGHEST_NA = 1600


class SONOS(Relaxing):
    """Errors of `A (1 - exp(-I / B))`: in proportion to small currents, and flat for large ones."""

    g_max: Highest = HIGHEST_NA * S_PER_NA
    """The highest conductance."""
    g_min: Lowest = HIGHEST_NA * S_PER_NA / 1e7
    """The lowest conductance."""
    read_noise: Spread = 0.0
    """The standard deviation, at each read, of a cell at `g_max`, as a share of `g_max`. At the
    full window, 0.00786 was measured."""

    EVIDENCE: ClassVar[Evidence] = Evidence((0.0, 5 * DAY_S), (0.0, HIGHEST_NA * S_PER_NA))

    def total_error(self, target: Floats, age_s: Floats | float) -> Floats:
        plateau, knee = (
            like(np.interp(age_s / DAY_S, DAYS, fit) * S_PER_NA, target)
            for fit in (PLATEAU_NA, KNEE_NA)
        )
        return plateau * _rise(target, knee)

    def read_variance(self, conductance: Floats) -> Floats:
        knee = READ_KNEE_NA * S_PER_NA
        plateau = self.read_noise * self.g_max / float(_rise(self.g_max, knee))
        variance: Floats = (plateau * _rise(conductance, knee)) ** 2
        return variance


def _rise(conductance: Floats | float, knee: Floats | float) -> Floats:
    return np.asarray(-np.expm1(-conductance / knee))
