"""Phase-change memory: programming noise, drift and accumulated 1/f noise.

The statistical model of Nandakumar et al. (ICECS 2019) and Joshi et al. (Nat. Commun. 11, 2473,
2020), fitted on an array of a million devices. The constants are those of aihwkit 1.1.0.

Populations spend most of their time here, so the arithmetic works in place. NumPy has vector code
for `exp` and `log` on every processor, and for `exp2`, `log2` and powers only on some.
"""

from collections.abc import Mapping
from math import isclose, log
from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import Cell, Evidence, Spread, die_factor, like
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats

FITTED_G_MAX_S = 25e-6
FIRST_READ_S = 20.0
LAST_READ_S = 1e5
"""Joshi et al. followed their devices for about a day."""
READ_PULSE_S = 250e-9


class PCM(Cell):
    """Phase-change memory. Its per-read noise grows as the square root of the conductance."""

    drift_spread: Spread = 0.0
    """Die-to-die spread of the drift exponent: the standard deviation of its logarithm."""

    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {"drift": ("drift_spread",)}
    OBSERVED: ClassVar[str | None] = "1/f noise"
    NOISY: ClassVar[bool] = True

    @property
    def evidence(self) -> Evidence:
        stretched = not isclose(self.g_max, FITTED_G_MAX_S)
        return Evidence((FIRST_READ_S, LAST_READ_S), (0.0, FITTED_G_MAX_S), stretched)

    def program(self, target: Floats, dice: Selection) -> Floats:
        written = dice.normal("program")
        written *= self.expected_error(target)
        written += target
        return written.clip(0, np.inf, out=written)

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """`g(t) = g(t0) (t / t0)^-nu`."""
        exponent = dice.keep("exponent", lambda: self.drift_exponent(target, dice))
        left = exponent * like(np.log(FIRST_READ_S / age_s), written)
        np.exp(left, out=left)
        left *= written
        return left

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """Add the 1/f noise that has built up since the write."""
        seen = dice.normal_at("flicker", age_s)
        seen *= dice.keep("flicker", lambda: self.flicker_strength(written))
        seen *= like(np.sqrt(np.log((age_s + READ_PULSE_S) / (2 * READ_PULSE_S))), seen)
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

    def drift_exponent(self, target: Floats, dice: Selection) -> Floats:
        """Cells near the amorphous state drift fastest, and least predictably."""
        log_u = target / self.g_max
        np.log(log_u.clip(1e-7, np.inf, out=log_u), out=log_u)
        exponent, term = dice.normal("drift"), np.empty_like(log_u)
        exponent *= _clipped_line(log_u, -0.0125, -0.0059, (0.008, 0.045), term)
        exponent += _clipped_line(log_u, -0.0155, 0.0244, (0.049, 0.1), term)
        if self.drift_spread:
            exponent *= die_factor(self.drift_spread, dice, "drift")
        return np.abs(exponent, out=exponent)

    def flicker_strength(self, written: Floats) -> Floats:
        """`Q = min(0.0088 / u^0.65, 0.2)`."""
        strength = written.clip(self.g_max * (0.0088 / 0.2) ** (1 / 0.65), np.inf)
        np.log(strength, out=strength)
        strength *= -0.65
        strength += log(0.0088 * self.g_max**0.65)
        np.exp(strength, out=strength)
        return strength

    def read_variance(self, conductance: Floats) -> Floats:
        return (self.read_noise**2 * self.g_max) * conductance


def _clipped_line(
    x: Floats, slope: float, intercept: float, limits: tuple[float, float], out: Floats
) -> Floats:
    np.multiply(x, slope, out=out)
    out += intercept
    return out.clip(*limits, out=out)
